"""Reading FETCH responses into values, so that a literal equals the quoted string of its bytes."""

import re

_TOKEN = re.compile(
    rb" ?(?:(?P<mark>[()])"
    rb'|"(?P<quoted>(?:[^"\\\r\n\x80-\xff]++|\\["\\])*+)"|~?\{(?P<size>\d+)\}\r\n'
    rb"|(?P<atom>[\w.\\$-]+(?:\[[^]]*](?:<\d+>)?)?))"
)


def items_of(response):
    """By name in capitals. Strings are bytes, other atoms are text, and NIL is None."""
    data = response.encode(errors="surrogateescape")
    at, lists = re.match(rb"\* \d+ FETCH", data).end(), [[]]
    while at < len(data):
        token = _TOKEN.match(data, at)
        at = token.end()
        if token["mark"] == b"(":
            lists.append([])
        elif token["mark"]:
            lists[-2].append(lists.pop())
        elif token["size"]:
            lists[-1].append(data[at : (at := at + int(token["size"]))])
        elif atom := token["atom"]:
            lists[-1].append(
                int(atom) if atom.isdigit() else None if atom == b"NIL" else atom.decode()
            )
        else:
            lists[-1].append(re.sub(rb"\\(.)", rb"\1", token["quoted"]))
    [[items]] = lists
    return {name.upper(): value for name, value in zip(items[::2], items[1::2], strict=True)}


async def fetched(client, item, message=1):
    """The value of one item of one message."""
    [response] = await client.ok(f"FETCH {message} ({item})")
    return list(items_of(response).values())[-1]

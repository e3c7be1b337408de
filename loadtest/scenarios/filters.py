"""The same mail into three accounts: one without filters, one with rules, and one with a script.

For the time of a delivery, the accounts take turns with each message, so noise falls on all alike.
The server's CPU cannot be told apart that way. For that they take turns with a round of messages,
which ends when those are indexed, so it counts all that a message costs.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import cycle
from statistics import mean, median

import orjson

from loadtest.harness import lmtp, rig, usage
from loadtest.harness.timing import Client, milliseconds, table
from mailstore.demo.generator import generate

_SIDES = ("no filters", "fifty rules", "a Sieve script of fifty")
# In each kind the first few are met by generated mail. As in life, most rules meet none.
_SENDERS = (
    *("bills@brightwater.example", "orders@paperlantern.example", "loans@citylibrary.example"),
    *("tickets@meridianrail.example", "editor@margins.example", "tomas.reyes@example.net"),
    *(f"news@shop{number}.example" for number in range(12)),
)
_DOMAINS = ("fieldwork.example", "prizes.example", *(f"firm{n}.example" for n in range(4)))
_LISTS = tuple(f"{name}.lists.example" for name in ("dev", "users", "choir", "school", "news"))
_SUBJECTS = ("tax return", "budget", "invoice", "receipt", "build failed", "digest", "sale")
_PHRASES = ("unsubscribe", "amount due", "tracking number", "verification code", "out of office")
_FROM_ABOUT = (("northlight.example", "contract"), ("bank.example", "statement"))
_FROM_SAYING = (("example.org", "dinner"), ("example.net", "password"))
_FOLDERS = ("Bills", "Orders", "Lists", "Work", "Friends")
_INDEXING_SECONDS = 1.0  # the indexer waits half of this for more mail


def _conditions() -> Iterator[tuple[str, str]]:
    """Fifty, each as a search and as a test in Sieve. Seven look at the body."""
    for sender in _SENDERS:
        yield f"from:{sender}", f'address :is "from" "{sender}"'
    for domain in _DOMAINS:
        yield f"from:@{domain}", f'address :domain :is "from" "{domain}"'
    for name in _LISTS:
        yield f"list:{name}", f'header :contains "list-id" "{name}"'
    for words in _SUBJECTS:
        yield f'subject:"{words}"', f'header :contains "subject" "{words}"'
    for team in ("sales", "support", "jobs", "press"):
        address = f"{team}@example.com"
        yield f"to:{address} OR cc:{address}", f'address :is ["to", "cc"] "{address}"'
    for words in _PHRASES:
        yield f'"{words}"', f'body :text :contains "{words}"'
    for domain, word in _FROM_ABOUT:
        tests = f'address :domain :is "from" "{domain}", header :contains "subject" "{word}"'
        yield f"from:@{domain} subject:{word}", f"allof ({tests})"
    for domain, word in _FROM_SAYING:
        tests = f'address :domain :is "from" "{domain}", body :text :contains "{word}"'
        yield f"from:@{domain} {word}", f"allof ({tests})"
    yield "larger:5M", "size :over 5M"


def _make_folders(client: Client) -> list[str]:
    made = ({"kind": "folder", "name": name} for name in _FOLDERS)
    return [client.call("POST", "/v1/collections", folder)["id"] for folder in made]


def _give_rules(client: Client) -> None:
    for (q, _), folder in zip(_conditions(), cycle(_make_folders(client))):
        client.call("POST", "/v1/rules", {"q": q, "actions": {"folder": folder, "stop": True}})


def _give_script(client: Client) -> None:
    _make_folders(client)
    rules = zip(_conditions(), cycle(_FOLDERS))
    lines = [f'if {test} {{ fileinto "{folder}"; stop; }}' for (_, test), folder in rules]
    source = "\n".join(['require ["fileinto", "body"];', *lines])
    client.send("PUT", "/v1/scripts/rules", orjson.dumps({"source": source, "active": True}))


def compare(url: str, messages: int, rounds: int) -> None:
    accounts, port = {name: rig.fresh_account(url, "filters") for name in _SIDES}, rig.free_port()
    times: dict[str, list[float]] = {name: [] for name in _SIDES}
    cpu = dict.fromkeys(_SIDES, 0.0)
    with rig.serving(url, "--lmtp", f"127.0.0.1:{port}") as server, lmtp.connect(port) as post:
        for name, give in zip(_SIDES[1:], (_give_rules, _give_script), strict=True):
            with server.client(accounts[name].token) as client:
                give(client)

        def deliver(name: str, raw: bytes) -> float:
            address, fresh = accounts[name].address, lmtp.unique(raw)
            return milliseconds(partial(post.sendmail, lmtp.SENDER, [address], fresh))

        for turn, raw in enumerate(_mail(messages * (rounds + 1), seed=0)):
            for name in _in_turn(turn):
                taken = deliver(name, raw)
                if turn >= messages:  # the first round warms up
                    times[name].append(taken)
        _until_indexed(server, accounts.values())
        for round in range(rounds):
            mail = _mail(messages, seed=round + 1)
            for name in _in_turn(round):
                before = usage.cpu_seconds(server.process.pid)
                for raw in mail:
                    deliver(name, raw)
                _until_indexed(server, [accounts[name]])
                cpu[name] += usage.cpu_seconds(server.process.pid) - before
        moved = [_share_moved(server, accounts[name]) for name in _SIDES]
    figures = [
        (mean(times[name]), median(times[name]), 1000 * cpu[name] / (messages * rounds))
        for name in _SIDES
    ]
    rows = [
        (name, *map(_against, own, figures[0]), share)
        for name, own, share in zip(_SIDES, figures, moved, strict=True)
    ]
    columns = ("account", "mean", "median", "server's CPU, with indexing", "mail moved")
    table("A delivery over one LMTP connection, ms", columns, rows)


def _mail(count: int, seed: int) -> list[bytes]:
    return [each.raw for each in generate(count, seed=seed, text_bytes=rig.FIVE_KB)]


def _in_turn(turn: int) -> Sequence[str]:
    """Each side is first as often as any other."""
    first = turn % len(_SIDES)
    return _SIDES[first:] + _SIDES[:first]


def _until_indexed(server: rig.Server, accounts: Iterable[rig.Account]) -> None:
    time.sleep(_INDEXING_SECONDS)
    for account in accounts:
        with server.client(account.token) as client:
            while client.get("/v1/messages", q="nonesuch").get("files_pending"):
                time.sleep(_INDEXING_SECONDS / 4)


def _share_moved(server: rig.Server, account: rig.Account) -> str:
    with server.client(account.token) as client:
        stayed, every = (client.get("/v1/messages", in_=each)["total"] for each in ("inbox", "all"))
    return f"{1 - stayed / every:.0%}"


def _against(figure: float, plain: float) -> str:
    return f"{figure:.2f} ({figure / plain - 1:+.0%})" if 0 < plain != figure else f"{figure:.2f}"

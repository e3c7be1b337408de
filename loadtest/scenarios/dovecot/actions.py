"""Each thing that is compared, as each side does it on an open connection."""

import random
from collections.abc import Callable
from itertools import count, cycle

from loadtest.harness.imap import Imap
from loadtest.harness.timing import Client
from loadtest.scenarios import pages

Actions = dict[str, Callable[[], object]]

SORTS = {
    "date": b"REVERSE ARRIVAL",
    "sender": b"DISPLAYFROM",
    "recipient": b"DISPLAYTO",
    "subject": b"SUBJECT",
    "size": b"REVERSE SIZE",
}
_UNSORTED = "page by sequence number (mailstore: by date)"
_READ = "read one (mailstore also parses it)"
_MARK = "mark one (only mailstore's is durable)"


def random_page(imap: Imap, name: str, messages: int) -> Callable[[], object]:
    if name in SORTS:
        return lambda: imap.sorted_page(SORTS[name], random.randrange(messages - 50))
    return lambda: imap.conversations(random.random())


def of_dovecot(imap: Imap, messages: int) -> Actions:
    imap.ask(b"CREATE Archive")
    imap.ask(b"SELECT INBOX")
    marks = cycle([(uid, sign) for sign in (b"-", b"+") for uid in _spread(messages)])
    unmoved = iter(random.sample(range(1, messages + 1), messages))
    for uid in _spread(messages):  # so that every mark is a change
        imap.ask(rb"UID STORE %d +FLAGS (\Seen)" % uid)

    return {
        **{f"page by {name}": random_page(imap, name, messages) for name in SORTS},
        "page of conversations": random_page(imap, "conversations", messages),
        _UNSORTED: lambda: imap.unsorted_page(random.randrange(messages - 50)),
        "counts": lambda: imap.ask(b'LIST "" * RETURN (STATUS (MESSAGES UNSEEN))'),
        _READ: lambda: imap.ask(b"UID FETCH %d BODY.PEEK[]" % random.randint(1, messages)),
        _MARK: lambda: imap.ask(rb"UID STORE %d %bFLAGS (\Seen)" % next(marks)),
        "move one": lambda: imap.ask(b"UID MOVE %d Archive" % next(unmoved)),
    }


def of_mailstore(client: Client) -> Actions:
    """Mail moves to the archive and back, because this mailbox is kept between runs."""
    ids, moves = pages.sample_ids(client, 2000), count()

    def move() -> None:
        turn, is_return = divmod(next(moves), 2)
        folder = "inbox" if is_return else "archive"
        client.call("PATCH", f"/v1/messages/{ids[turn % len(ids)]}", {"folder": folder})

    return {
        **{f"page by {name}": pages.random_page(client, pages.LISTS[name]) for name in SORTS},
        "page of conversations": pages.random_page(client, pages.LISTS["conversations"]),
        _UNSORTED: pages.random_page(client, pages.LISTS["date"]),
        "counts": lambda: client.send("GET", "/v1/collections"),
        _READ: lambda: client.send("GET", f"/v1/messages/{random.choice(ids)}"),
        _MARK: pages.toggling(client, ids[::10]),
        "move one": move,
    }


def _spread(messages: int) -> range:
    return range(1, messages + 1, max(messages // 200, 1))

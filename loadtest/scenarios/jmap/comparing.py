"""Each comparison of a JMAP page with another page."""

from collections.abc import Mapping
from dataclasses import dataclass

from loadtest.harness import rig
from loadtest.harness.timing import Client, medians, table
from loadtest.scenarios import pages
from loadtest.scenarios.jmap import cyrus
from loadtest.scenarios.jmap.actions import LISTED, ROWS, Inbox, Listing

# By its name, a list's path in the REST API and the same list in JMAP.
_Lists = Mapping[str, tuple[str, Listing]]

_BY_SENDER = Listing("from", is_ascending=True)
_IN_VIEWS: _Lists = {
    "receivedAt": (pages.LISTS["date"], Listing()),
    "from": (pages.LISTS["sender"], _BY_SENDER),
    "to": (pages.LISTS["recipient"], Listing("to", is_ascending=True)),
    "subject": (pages.LISTS["subject"], Listing("subject", is_ascending=True)),
    "size": (pages.LISTS["size"], Listing("size")),
    "collapseThreads": (pages.LISTS["conversations"], Listing(collapses_threads=True)),
    "receivedAt, with sentAt and cc": (
        pages.LISTS["date"],
        Listing(properties=(*LISTED, "sentAt", "cc")),
    ),
}
_IN_NO_VIEW: _Lists = {
    "receivedAt, notKeyword $seen, cached": (
        f"{pages.LISTS['date']}&q=is:unread",
        Listing(conditions={"notKeyword": "$seen"}),
    ),
}


@dataclass(frozen=True)
class Ours:
    store: str
    account: rig.Account
    messages: int

    def inbox(self, client: Client) -> Inbox:
        return Inbox(client, "/jmap/api", self.account.id)


def compare_with_rest(ours: Ours, workers: int, samples: int) -> None:
    rows = []
    for lists, flags in ((_IN_VIEWS, rig.UNCACHED), (_IN_NO_VIEW, ())):
        with (
            rig.serving(ours.store, "--workers", str(workers), *flags) as server,
            server.client(ours.account.token) as client,
        ):
            inbox = ours.inbox(client)
            for name, (path, listing) in lists.items():
                first = client.get(f"{path}&in=inbox")
                if len(first["items"]) != ROWS:
                    raise SystemExit(f"{path} did not give {ROWS} rows.")
                sides = {
                    "REST": pages.random_page(client, path),
                    "JMAP": inbox.random_page(listing, first["total"]),
                }
                ms = medians(sides, samples)
                rows.append((name, first["total"], *ms.values(), ms["JMAP"] / ms["REST"]))
    table(
        f"A page at a random position, ms; workers: {workers}",
        ("list", "total", "REST", "JMAP", "JMAP to REST"),
        rows,
    )


def compare_with_cyrus(ours: Ours, peer: cyrus.Cyrus, workers: int, samples: int) -> None:
    with (
        rig.serving(ours.store, "--workers", str(workers), *rig.UNCACHED) as server,
        server.client(ours.account.token) as to_ours,
        peer.client() as to_cyrus,
    ):
        inboxes = {"Cyrus": Inbox(to_cyrus, "/jmap/", cyrus.USER), "mailstore": ours.inbox(to_ours)}
        turns = {}
        for name, inbox in inboxes.items():
            turns[name, "change"] = inbox.toggling()
            turns[name, "page"] = inbox.random_page(_BY_SENDER, ours.messages)
        ms = medians(turns, samples)
    its, own = (ms[name, "page"] for name in inboxes)
    table(
        f"A page at a random position among {ours.messages:,} messages, ms; workers: {workers}",
        ("list", *inboxes, "times as fast"),
        [("from, just after a change", its, own, its / own)],
    )

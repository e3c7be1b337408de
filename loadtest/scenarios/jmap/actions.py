"""The requests of a JMAP client, which are the same for every server."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import orjson

from loadtest.harness.timing import Client

ROWS = 50
LISTED = (
    *("threadId", "mailboxIds", "keywords", "from", "to"),
    *("subject", "receivedAt", "size", "preview", "hasAttachment"),
)
_USING = ("urn:ietf:params:jmap:core", "urn:ietf:params:jmap:mail")
_FOUND = {"resultOf": "Email/query", "name": "Email/query", "path": "/ids"}

Json = dict[str, Any]


@dataclass(frozen=True)
class Listing:
    sort: str = "receivedAt"
    is_ascending: bool = False
    collapses_threads: bool = False
    conditions: Mapping[str, str] = field(default_factory=dict)
    properties: tuple[str, ...] = LISTED


class Inbox:
    def __init__(self, client: Client, path: str, account_id: str) -> None:
        self._client, self._path, self._account_id = client, path, account_id
        (found,) = self._ask({"Mailbox/query": {"filter": {"role": "inbox"}}})
        (self._id,) = found["ids"]

    def random_page(self, listing: Listing, total: int) -> Callable[[], object]:
        """The first, a middle and the last page are checked beforehand."""
        last = total - ROWS
        needed = {*listing.properties} - {"preview"}  # which Cyrus leaves out for some messages
        for position in (0, last // 2, last):
            found, got = self._ask(self._page(listing, position))
            whole = {row["id"] for row in got["list"] if row.keys() >= needed}
            shape = (found["total"], found["position"], len(whole))
            if shape != (total, position, ROWS) or whole != {*found["ids"]}:
                raise SystemExit(f"The page at {position:,} of {listing} is wrong: {shape}")
        pick = random.Random(1).randint  # with REST's seed, it would find each page just read
        return lambda: self._send(self._page(listing, pick(0, last)))

    def toggling(self) -> Callable[[], object]:
        """Flags and unflags the newest message, so that every call is a change."""
        _, got = self._ask(self._page(Listing(), 0))
        id, is_flagged = got["list"][0]["id"], "$flagged" in got["list"][0]["keywords"]

        def toggle() -> None:
            nonlocal is_flagged
            is_flagged = not is_flagged
            patch = {"keywords/$flagged": is_flagged or None}
            (done,) = self._ask({"Email/set": {"update": {id: patch}}})
            if done["newState"] == done["oldState"]:
                raise SystemExit(f"Email/set changed nothing: {done}")

        return toggle

    def _page(self, listing: Listing, position: int) -> dict[str, Json]:
        query = {
            "filter": {"inMailbox": self._id, **listing.conditions},
            "sort": [{"property": listing.sort, "isAscending": listing.is_ascending}],
            "collapseThreads": listing.collapses_threads,
            "position": position,
            "limit": ROWS,
            "calculateTotal": True,
        }
        get = {"#ids": _FOUND, "properties": listing.properties}
        return {"Email/query": query, "Email/get": get}

    def _ask(self, calls: Mapping[str, Json]) -> list[Json]:
        return [result for _, result, _ in orjson.loads(self._send(calls))["methodResponses"]]

    def _send(self, calls: Mapping[str, Json]) -> bytes:
        """A failed call comes with status 200, and must not be timed as if it were a page."""
        account = {"accountId": self._account_id}
        made = [(name, account | arguments, name) for name, arguments in calls.items()]
        request = orjson.dumps({"using": _USING, "methodCalls": made})
        if b'["error",' in (answer := self._client.send("POST", self._path, request)):
            raise ConnectionError(f"{request!r}: {answer[:300]!r}")
        return answer

"""Requests for pages and marks, and their times in two mailboxes."""

import random
from collections.abc import Callable
from itertools import cycle
from typing import Any

from loadtest.harness import rig
from loadtest.harness.timing import Client, medians, table

LISTS = {
    **{
        sort: f"/v1/messages?sort={sort}"
        for sort in ("date", "sender", "recipient", "subject", "size")
    },
    "conversations": "/v1/threads?sort=date",
}


def first_page(client: Client, path: str, collection: str = "inbox") -> Callable[[], object]:
    return lambda: client.send("GET", f"{path}&in={collection}")


def random_page(client: Client, path: str, collection: str = "inbox") -> Callable[[], object]:
    last = max(client.get(f"{path}&in={collection}")["total"] - 50, 0)
    pick = random.Random(0).randint
    return lambda: client.send("GET", f"{path}&in={collection}&position={pick(0, last)}")


def sample_ids(client: Client, count: int) -> list[str]:
    return [row["id"] for row in sample_rows(client, count)]


def sample_rows(client: Client, count: int) -> list[dict[str, Any]]:
    """Messages from all over the inbox."""
    rows, total = [], client.get("/v1/messages", in_="inbox")["total"]
    for position in range(0, total, max(total * 10 // count, 10)):
        page = client.get("/v1/messages", in_="inbox", sort="size", position=position, limit=10)
        rows += page["items"]
    return rows[:count]


def toggling(client: Client, ids: list[str]) -> Callable[[], object]:
    """Marks messages read or unread, so that every call is a change."""
    items = [item for id in ids for item in client.get("/v1/messages", ids=id)["items"]]
    turns = cycle(items)

    def toggle() -> None:
        item = next(turns)
        item["seen"] = not item["seen"]
        client.call("PATCH", f"/v1/messages/{item['id']}", {"seen": item["seen"]})

    return toggle


def compare(url: str, small: int, large: int) -> None:
    few, many = rig.mailbox(url, small), rig.mailbox(url, large)
    with (
        rig.serving(url, *rig.UNCACHED) as server,
        server.client(few.token) as in_small,
        server.client(many.token) as in_large,
    ):
        rows = []
        for name, path in LISTS.items():
            ms = medians(
                {
                    "small": first_page(in_small, path),
                    "large": first_page(in_large, path),
                    "random": random_page(in_large, path),
                }
            )
            ratios = (ms["large"] / ms["small"], ms["random"], ms["random"] / ms["large"])
            rows.append((name, ms["small"], ms["large"], *ratios))
        sizes = (f"at {small:,}", f"at {large:,}", "ratio")
        table("A first page, ms", ("sort", *sizes, "at a random position", "to first"), rows)

        with server.client(few.token) as anew:  # the server closes an idle connection
            ms = medians(
                {
                    "small": toggling(anew, sample_ids(anew, 200)),
                    "large": toggling(in_large, sample_ids(in_large, 200)),
                }
            )
        table("Marking one message, ms", sizes, [(*ms.values(), ms["large"] / ms["small"])])

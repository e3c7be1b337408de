"""Deliveries into two mailboxes, and pages beside a huge message."""

import threading
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from loadtest.harness import lmtp, rig
from loadtest.harness.timing import Client, milliseconds, p99, table


def compare(url: str, small: int, large: int) -> None:
    few, many, port = rig.fresh_account(url, "lmtp"), rig.mailbox(url, large), rig.free_port()
    rig.mailstore("import", few.address, rig.mbox(small), store=url)
    with rig.serving(url, "--lmtp", f"127.0.0.1:{port}", *rig.UNCACHED) as server:
        rows = []
        for connections in (8, 1):
            runs = [
                [lmtp.rate(port, a.address, lmtp.fresh_mail(200), connections) for a in (few, many)]
                for _ in range(5)
            ]
            rates = [median(column) for column in zip(*runs, strict=True)]
            rows.append((connections, *rates, rates[1] / rates[0]))
        columns = ("connections", f"into {small:,}", f"into {large:,}", "ratio")
        table("LMTP, messages a second", columns, rows)
        with server.client(few.token) as owner, server.client(many.token) as other:
            times = _beside_a_huge_message(port, few.address, owner, other)
    row = (median(times), p99(times), max(times))
    table("Others' pages while 50 MiB go in and out, ms", ("median", "p99", "worst"), [row])


def _beside_a_huge_message(port: int, address: str, owner: Client, other: Client) -> list[float]:
    raw = lmtp.with_attachment(52_000_000)
    ended = threading.Event()

    def pages() -> list[float]:
        looks = iter(lambda: ended.wait(0.01), True)
        return [milliseconds(lambda: other.send("GET", "/v1/messages")) for _ in looks]

    with ThreadPoolExecutor() as pool:
        paging = pool.submit(pages)
        try:
            lmtp.deliver_large(port, address, raw)
            id = owner.get("/v1/messages", sort="size", limit=1)["items"][0]["id"]
            file = owner.get(f"/v1/messages/{id}")["attachments"][0]["id"]
            owner.send("GET", f"/v1/messages/{id}/attachments/{file}")
            owner.send("GET", f"/v1/messages/{id}/raw")
        finally:
            ended.set()
        return paging.result()

"""Changes to many messages, and pages of the folders that they leave."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import orjson

from loadtest.harness import rig
from loadtest.harness.timing import Client, medians, milliseconds, p99, table
from loadtest.scenarios.importing import timed_import
from loadtest.scenarios.pages import LISTS, first_page, random_page, sample_ids, toggling
from mailstore.demo.generator import generate

KEPT = 100


def move(url: str, messages: int) -> None:
    account, small = rig.fresh_account(url, "bulk"), rig.mailbox(url, KEPT)
    imported = timed_import(url, account, rig.mbox(messages), "--no-index")
    with (
        rig.serving(url, *rig.UNCACHED) as server,
        server.client(account.token) as client,
        server.client(small.token) as in_small,
    ):
        began = time.perf_counter()
        select = {"in": "inbox", "except_ids": sample_ids(client, KEPT)}
        _follow(client, _start_move(client, select, "archive"))
        seconds = time.perf_counter() - began
        rates = (messages / imported.seconds, (messages - KEPT) / seconds)
        table(
            f"{messages:,} messages, a second",
            ("imported", "moved", "ratio"),
            [(*rates, rates[1] / rates[0])],
        )
        _compare("After all but 100 have left", client, in_small)
    _interrupted(url, account, messages)


def queue(url: str, messages: int) -> None:
    account, small = rig.fresh_account(url, "queue"), rig.mailbox(url, KEPT)
    with rig.serving(url, *rig.UNCACHED) as server:
        with server.client(account.token) as client:
            for count, each in enumerate(generate(messages + KEPT, text_bytes=0)):
                added = orjson.loads(
                    client.send("POST", "/v1/messages", each.raw, "message/rfc822")
                )
                if count % (messages // KEPT + 1):
                    client.call("PATCH", f"/v1/messages/{added['id']}", {"folder": "archive"})
        with server.client(account.token) as client, server.client(small.token) as in_small:
            _compare(f"After {messages:,} have passed through", client, in_small)


def writers(url: str, messages: int, seconds: float) -> None:
    account = rig.mailbox(url, messages)
    with rig.serving(url) as server, server.client(account.token) as client:
        ids = sample_ids(client, 800)

        def rate(connections: int) -> float:
            together = threading.Barrier(connections)

            def write(share: int) -> int:
                with server.client(account.token) as own:
                    toggle, count = toggling(own, ids[share::8]), 0
                    together.wait()
                    deadline = time.perf_counter() + seconds
                    while time.perf_counter() < deadline:
                        toggle()
                        count += 1
                    return count

            with ThreadPoolExecutor(connections) as pool:
                return sum(pool.map(write, range(connections))) / seconds

        eight, one = rate(8), rate(1)
    table("Changes a second", ("one writer", "eight", "ratio"), [(one, eight, eight / one)])


def _start_move(client: Client, select: dict[str, Any], folder: str) -> str:
    return str(
        client.call("POST", "/v1/batch", {"select": select, "change": {"folder": folder}})["task"]
    )


def _follow(client: Client, task: str, share: float = 1) -> None:
    while (state := client.get(f"/v1/tasks/{task}"))["status"] == "running":
        if share < 1 and state["done"] > state["total"] * share:
            return
        time.sleep(0.2)
    if state["status"] != "done":
        raise RuntimeError(state["error"])


def _compare(title: str, emptied: Client, small: Client) -> None:
    rows = []
    for name, path in LISTS.items():
        ms = medians(
            {"small": random_page(small, path), "emptied": random_page(emptied, path)}, 150
        )
        rows.append((name, *ms.values(), ms["emptied"] / ms["small"]))
    table(f"{title}: a page, ms", ("sort", "small folder", "this one", "ratio"), rows)


def _interrupted(url: str, account: rig.Account, messages: int) -> None:
    """Another process reads and writes throughout. A third takes the task over, or it does."""
    with rig.serving(url, *rig.UNCACHED) as other, ThreadPoolExecutor() as pool:
        ended = threading.Event()

        def pages() -> list[float]:
            with other.client(account.token) as client:
                actions = [first_page(client, path, "archive") for path in LISTS.values()]
                actions += [random_page(client, path, "all") for path in LISTS.values()]
                return [
                    milliseconds(random.choice(actions))
                    for _ in iter(lambda: ended.wait(0.05), True)
                ]

        def changes() -> list[float]:
            with other.client(account.token) as client:
                toggle = toggling(client, sample_ids(client, KEPT))
                return [milliseconds(toggle) for _ in iter(lambda: ended.wait(0.5), True)]

        def walk() -> list[str]:
            with other.client(account.token) as client:
                ids: list[str] = []
                cursor = None
                while cursor or not ids:
                    page = client.get("/v1/messages", sort="subject", limit=500, cursor=cursor)
                    ids += [item["id"] for item in page["items"]]
                    cursor = page["next"]
                return ids

        before = walk()
        with rig.serving(url) as doomed, doomed.client(account.token) as client:
            began, task = time.perf_counter(), _start_move(client, {"in": "archive"}, "sent")
            paging, changing, walking = pool.submit(pages), pool.submit(changes), pool.submit(walk)
            try:
                _follow(client, task, share=0.5)
                doomed.process.kill()
                with other.client(account.token) as survivor:
                    _follow(survivor, task)
                    left = survivor.get("/v1/messages", in_="archive")["total"]
            finally:
                ended.set()
        seconds = time.perf_counter() - began
        is_exact = walking.result() == before and len(before) == messages
        table(
            "Moving again, with the worker killed half-way",
            ("seconds", "left behind", "walk of all", "page p99, ms", "change p99, ms"),
            [
                (
                    seconds,
                    left,
                    "exact" if is_exact else "WRONG",
                    p99(paging.result()),
                    p99(changing.result()),
                )
            ],
        )

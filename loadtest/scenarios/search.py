"""The queries that are timed, and the size of the index that answers them."""

import time
from collections.abc import Callable, Sequence
from itertools import cycle

from loadtest.harness import rig
from loadtest.harness.timing import Client, medians, target
from mailstore.demo.generator import generate
from mailstore.demo.vocabulary import vocabulary
from mailstore.engines.connect import open_engine
from mailstore.mail.storage import ledger
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mime.parse import parse
from mailstore.schema.tables.search import SEARCH_RUNS, SEARCH_TAIL

_SAMPLE = 2_000  # messages whose text is measured


def searches() -> dict[str, tuple[str, list[str], dict[str, str]]]:
    """By name: the path, the queries that take turns, and further parameters."""
    words = vocabulary()
    rare, common = list(words[15_000:15_020]), list(words[20:40])
    pairs = list(zip(common, reversed(common), strict=True))
    messages = "/v1/messages"
    return {
        "a rare word": (messages, rare, {}),
        "a common word": (messages, common, {}),
        "two words": (messages, [f"{a} {b}" for a, b in pairs], {}),
        "a prefix": (messages, [f"{word[:4]}*" for word in words[2_000:2_020]], {}),
        "a phrase": (messages, [f'"{a} {b}"' for a, b in pairs], {}),
        "a phrase of the commonest words": (messages, [f'"{words[1]} {words[0]}"'], {}),
        "a common word, by subject": (messages, common, {"sort": "subject"}),
        "a common word, as conversations": ("/v1/threads", common, {}),
    }


def in_turn(client: Client, targets: Sequence[str]) -> Callable[[], object]:
    turns = cycle(targets)
    return lambda: client.send("GET", next(turns))


def time_searches(client: Client, samples: int) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for name, (path, queries, extra) in searches().items():
        bare = [target(path, q=q, snippets="false", **extra) for q in queries]
        ms = medians(
            {
                "list": in_turn(client, ["/v1/messages"]),
                "bare": in_turn(client, bare),
                "whole": in_turn(client, [target(path, q=q, **extra) for q in queries]),
            },
            samples,
        )
        hits = sorted(client.get(path, q=q, limit=1)["total"] for q in queries)[len(queries) // 2]
        page, without, whole = ms.values()
        rows.append((name, hits, page, without, without / page, whole, whole / page))
    return rows


def imported(store: str, messages: int, text_bytes: int, *flags: str) -> tuple[rig.Account, float]:
    """A new account, and how many messages a second its import took in."""
    path, account = rig.mbox(messages, text_bytes), rig.fresh_account(store, "search")
    started = time.perf_counter()
    rig.mailstore("import", account.address, path, *flags, store=store)
    return account, messages / (time.perf_counter() - started)


async def index_bytes(store: str, account: str) -> int:
    worker = Worker(await open_engine(store))
    owner, size = AccountStore(worker, account), 0
    try:
        partitions = [(SEARCH_RUNS, id) async for id, _ in ledger.entries(owner, SEARCH_RUNS)]
        for stored, partition in [*partitions, (SEARCH_TAIL, account)]:
            rows = await worker.engine.slice(stored, partition, level=owner.level)
            size += sum(len(v) if isinstance(v, bytes) else 4 for row in rows for v in row)
    finally:
        await worker.close()
    return size


def mean_text(messages: int, text_bytes: int) -> float:
    sample = generate(min(messages, _SAMPLE), text_bytes=text_bytes)
    sizes = [len(parse(each.raw).text.encode()) for each in sample]
    return sum(sizes) / len(sizes)

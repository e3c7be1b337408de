"""Makes the mailboxes that are missing. It can be stopped at any moment and run again.

An account is made here under a random name, and the harness has no other way to get a token. That
is why it cannot write to an account that it did not make.
"""

import asyncio
import secrets
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from msgspec import structs
from rich.console import Console
from rich.progress import track

from loadtest.harness import population, rig
from loadtest.harness.filling import import_prepared
from loadtest.harness.population import LARGEST, SMALLEST, Letter, Population, Seeded
from mailstore.accounts import lifecycle, tokens
from mailstore.cli.options import run
from mailstore.demo.generator import generate
from mailstore.mail.model.preparing import PreparedMessage, prepare
from mailstore.mail.model.values import INBOX, MessageState
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import intake
from mailstore.mime.parse import parse
from mailstore.search.indexing.upkeep import Sizes, Upkeep
from mailstore.search.storage.entries import entry_of
from mailstore.search.text.extracts import Extract, extract

_AT_ONCE = 3  # one mailbox is planned while the others wait for the store


class Prepared(NamedTuple):
    prepared: PreparedMessage
    state: MessageState
    extract: Extract


def seeded(store: str, count: int, smallest: int = SMALLEST, largest: int = LARGEST) -> Population:
    path = population.path_of(store, smallest, largest)
    sizes = [population.size_of(index, smallest, largest) for index in range(count)]
    return run(store, partial(_seed, path, sizes, largest), create=True)


async def _seed(path: Path, sizes: list[int], largest: int, worker: Worker) -> Population:
    known = population.load(path)
    if known.mailboxes and not await tokens.verify(worker.engine, known.mailboxes[0].token):
        known = Population()  # the store has been emptied since
    for size in sizes[len(known.mailboxes) :]:
        first = Random(len(known.mailboxes)).randint(0, largest - size)
        known.mailboxes.append(await _new_account(worker, first, size))
        known.save(path)
    if unfilled := [i for i in range(len(sizes)) if not known.mailboxes[i].is_filled]:
        known.pool, mail = _pool(largest)
        waiting = iter(track(unfilled, "Seeding", console=Console(stderr=True), transient=True))

        async def fill_in_turn() -> None:
            for index in waiting:
                box = known.mailboxes[index]
                await _fill(
                    AccountStore(worker, box.account), mail[box.first : box.first + box.count]
                )
                known.mailboxes[index] = structs.replace(box, is_filled=True)
                known.save(path)

        await asyncio.gather(*(fill_in_turn() for _ in range(_AT_ONCE)))
    return Population(known.pool, known.mailboxes[: len(sizes)])


async def _new_account(worker: Worker, first: int, count: int) -> Seeded:
    account = await lifecycle.create(worker.engine, f"user-{secrets.token_hex(8)}@{rig.DOMAIN}")
    token, _ = await tokens.issue(worker.engine, account, name="loadtest")
    return Seeded(account.id, account.address, token, first, count)


def _pool(count: int) -> tuple[list[Letter], list[Prepared]]:
    """Parsed, compressed and tokenised once, for all mailboxes."""
    letters, mail = [], []
    for each in generate(count, text_bytes=rig.FIVE_KB):
        parsed = parse(each.raw)
        letters.append(Letter(parsed.message_id or "", len(each.raw)))
        prepared = prepare(each.raw, parsed, received_at=each.received_at)
        mail.append(Prepared(prepared, MessageState(INBOX, seen=each.seen), extract(parsed)))
    return letters, mail


async def _fill(store: AccountStore, mail: Sequence[Prepared]) -> None:
    """With its search index, or the first delivery would have the service build it during a run."""
    for start in range(0, len(mail), intake.IMPORT_BATCH):
        batch = [(each.prepared, each.state) for each in mail[start : start + intake.IMPORT_BATCH]]
        await import_prepared(store, batch)
    headers, _ = await read(store, lambda snapshot: snapshot.records(range(1, len(mail) + 1)))
    entries = {n: entry_of(header, mail[n - 1].extract) for n, header in headers.items()}
    await Upkeep(store, Sizes()).catch_up(entries)

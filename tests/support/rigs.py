"""Mailboxes that fill quickly, and workers whose every call to the store is the test's doing."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

from loadtest.harness.filling import import_prepared
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.preparing import prepare
from mailstore.mail.model.values import MessageState
from mailstore.mail.storage import heads
from mailstore.mime.parse import parse
from tests.support.api import Person, letter, new_account, running_site

SORTS = ("date", "sender", "recipient", "subject", "size")
NEW_YEAR_2020 = 1_577_836_800


async def ids_of(store, records):
    ids = Ids(store.account, (await heads.current(store)).epoch)
    return [ids.message(record.number) for record in records]


async def fill(store, count, *, start=0, thread_size=1):
    """Imports one message a day into the inbox, and gives their ids, oldest first."""
    ids = []
    for first in range(start, start + count, 200):
        found = []
        for n in range(first, min(first + 200, start + count)):
            thread = n // thread_size
            raw = letter(
                f"{thread * 7919 % 1000} things",
                sender=f"{chr(97 + n * 7 % 26)}{n}@example.org",
                body="x" * (n * 31 % 200),
                References=f"<{thread}@example.org>",
            )
            prepared = prepare(raw, parse(raw), received_at=NEW_YEAR_2020 + n * 86_400)
            found.append((prepared, MessageState()))
        records = await import_prepared(store, found)
        ids += await ids_of(store, records)
    await store.worker.settle()
    return ids


@asynccontextmanager
async def quiet_site(engine, **settings):
    """A site that runs no tasks, and indexes nothing in the background."""
    async with running_site(engine, **settings) as site:
        await site.service.runner.stop()
        site.worker.listeners.remove(site.service.indexer.hear)
        yield site


def through(site, person):
    """The same person, at another worker."""
    return replace(person, http=site.client(person.token))


@asynccontextmanager
async def at_servers(engine, *servers):
    """A new person, at each of some server processes."""
    account, token = await new_account(engine)
    people = [Person(account, token, server.client(token)) for server in servers]
    try:
        yield people
    finally:
        await asyncio.gather(*(person.http.aclose() for person in people))


async def totals(person):
    """Of the collections that have mail."""
    return {id: c["total"] for id, c in (await person.collections()).items() if c["total"]}


async def listed(person, collection="all", **params):
    return [item["id"] for item in await person.walk(in_=collection, **params)]

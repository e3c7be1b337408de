from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

import pytest
from msgspec.structs import replace

from mailstore.engines.port import Level
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.filters import Script
from mailstore.mail.model.ids import Ids
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import filters
from mailstore.schema.tables.tasks import TASKS
from mailstore.server.settings import MailSettings
from mailstore.tasks.rows import read_state
from tests.support.accounts import fresh_domain
from tests.support.api import Site, running_site
from tests.support.post import Lmtp, Relay, lmtp
from tests.support.servers import eventually, free_port

GRACE = "grace@elsewhere.test"
NOTICE = "One of your filters did not work"
_USED = "body copy duplicate envelope ereject fileinto imap4flags include mailbox reject"
REQUIRE = "require [{}];".format(
    ", ".join(f'"{name}"' for name in (*_USED.split(), "special-use", "vacation", "variables"))
)


@dataclass
class Host:
    """One fresh domain, with the mail server's two ends."""

    site: Site
    mx: Lmtp
    relay: Relay
    domain: str = field(default_factory=fresh_domain)

    async def person(self, name="me", script=None, **settings):
        person = await self.site.person(f"{name}@{self.domain}", **settings)
        if script:
            await self.set_script(person, script)
        return person

    async def set_script(self, person, source, **others):
        named = {"main": source, **others}
        scripts = tuple(Script(name, f"{REQUIRE} {text}") for name, text in named.items())
        await self.set_filters(person, scripts=scripts, active="main")

    async def set_filters(self, person, **fields):
        """As another worker would, so that this one has to find out."""
        store = AccountStore(Worker(self.site.worker.engine), person.account.id)
        await commit(store, partial(filters.change, edit=lambda old: replace(old, **fields)))

    async def number(self, person, id):
        head = await heads.current(self.site.store_of(person))
        return Ids(person.account.id, head.epoch).collection_number(id)

    async def deliver(self, raw, person, **envelope):
        assert await self.mx.deliver(raw, person.account.address, **envelope) == [250]

    async def settled(self, *others):
        """Until every task has ended. One that the look at the tasks has missed is a commit."""
        engine = self.site.worker.engine
        ids = [account.id for account in (*(each.account for each in self.site.people), *others)]

        async def commits():
            return [(await heads.current(AccountStore(self.site.worker, id))).seq for id in ids]

        async def is_idle():
            before = await commits()
            for id in ids:
                for task, *_ in await engine.slice(TASKS, id, level=Level.QUORUM):
                    if (await read_state(engine, id, task)).status == "running":
                        return False
            return before == await commits()

        await eventually(is_idle)


@asynccontextmanager
async def hosting(engine, *, site=None, **mail):
    port = free_port()
    async with Relay().running() as relay:
        post = MailSettings(lmtp=f"127.0.0.1:{port}", relay=relay.url, **mail)
        async with running_site(engine, mail=post, **site or {}) as site, lmtp(port) as mx:
            yield Host(site, mx, relay)


@pytest.fixture
async def host(engine):
    async with hosting(engine) as host:
        yield host


async def filed(person):
    """The subjects in each folder that has any, by its path."""
    every = await person.collections()

    def path(id):
        parent = every[id]["parent_id"]
        return f"{path(parent)}/{every[id]['name']}" if parent else every[id]["name"]

    folders = [id for id, each in every.items() if each["kind"] == "folder" and each["total"]]
    return {path(id): sorted(one["subject"] for one in await person.walk(in_=id)) for id in folders}


async def destroyed(person):
    return (await person.get("/v1/destroyed"))["items"]


async def notice_of(person):
    (notice,) = [one for one in await person.walk(in_="inbox") if one["subject"] == NOTICE]
    return (await person.get(f"/v1/messages/{notice['id']}"))["text"]

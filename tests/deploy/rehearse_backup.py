"""docs/backup.md, on two clusters of three nodes. It takes minutes, so it runs only when named."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from mailstore.cluster import nodes
from tests.deploy.conftest import ROOT
from tests.deploy.manual import blocks, follow
from tests.deploy.test_backup import (
    ADA,
    back_up_lose_mail_and_restore_it,
    contents,
    fill,
)
from tests.support.api import Person, letter
from tests.support.servers import mailstore, serving

BUSY = "busy@example.com"
BEFORE = 20  # messages that it has when the backup begins


@pytest.fixture
def live(tmp_path):
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    try:
        store = nodes.start(tmp_path / "live", 3, testing=True)
        mailstore("migrate", "--store", store)
        for address in (ADA, BUSY):
            mailstore("account", "add", address, "--store", store)
        yield store
    finally:
        for name in ("live", "restored"):
            nodes.stop(tmp_path / name)


async def token_of(store, address=ADA):
    done = await asyncio.to_thread(mailstore, "account", "token", address, "--store", store)
    return done.stdout.strip()


@asynccontextmanager
async def at_a_server(store, token):
    async with serving(store) as server, server.client(token) as http:
        yield Person(None, token, http)


def numbered(number):
    return letter(f"Thread {number // 3}", body=f"{number:05}", References=f"<{number // 3}@x>")


async def test_one_account_and_then_a_busy_cluster_are_restored(live, tmp_path):
    [back_up] = blocks("backup.md", "Snapshots of a large cluster")
    [restore] = blocks("backup.md", "Restoring into an empty cluster")
    ada_token, busy_token = [await token_of(live, address) for address in (ADA, BUSY)]
    async with at_a_server(live, ada_token) as ada:
        await fill(ada)
        await back_up_lose_mail_and_restore_it(tmp_path, live, ada)
    async with at_a_server(live, busy_token) as busy:
        added = [await busy.add(numbered(number)) for number in range(BEFORE)]
        backing_up = asyncio.create_task(follow(back_up, tmp_path))
        while not backing_up.done():
            added.append(await busy.add(numbered(len(added))))
        await backing_up

    print(await follow(restore, tmp_path, MAILSTORE_CLUSTER_TESTING="1"))
    restored = nodes.status(tmp_path / "restored").url
    busy_token = await token_of(restored, BUSY)
    async with at_a_server(restored, busy_token) as busy:
        raws = {raw for raw, *_ in await contents(busy)}
        print(f"{len(raws)} of {len(added)} messages, {BEFORE} of them from before the backup")
        assert set(map(numbered, range(BEFORE))) <= raws <= set(map(numbered, range(len(added))))
        for number in range(len(added), len(added) + 50):
            await busy.add(numbered(number))
        assert len(await busy.walk(q="thread")) == len(raws) + 50
    mailstore("check", "--store", restored)

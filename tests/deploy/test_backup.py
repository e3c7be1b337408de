"""docs/backup.md, on the embedded store."""

import asyncio
import shutil
from contextlib import asynccontextmanager

import pytest

from tests.deploy.manual import blocks, follow
from tests.support.api import Person, letter, problem_of
from tests.support.programs import need
from tests.support.servers import mailstore, serving

pytestmark = pytest.mark.slow

ADA = "ada@example.com"


async def token_of(store, address=ADA):
    done = await asyncio.to_thread(mailstore, "account", "token", address, "--store", store)
    return done.stdout.strip()


@asynccontextmanager
async def at_a_server(store, token):
    async with serving(store) as server, server.client(token) as http:
        yield Person(None, token, http)


async def fill(person):
    """Gives the id of a message in the inbox."""
    work, urgent = await person.make("folder", "Work"), await person.make("tag", "urgent")
    plans = await person.add(letter("Plans"), folder=work)
    await person.change(plans["id"], add_tags=[urgent], starred=True)
    return (await person.add(letter("Soup"), seen=True))["id"]


async def contents(person):
    """All that a restore must keep, even if ids change."""
    names = {id: each["name"] for id, each in (await person.collections()).items()}
    return sorted([
        (
            (await person.http.get(f"/v1/messages/{message['id']}/raw")).content,
            [names[id] for id in (message["folder"], *message["tags"])],
            [message[field] for field in ("seen", "starred", "received_at")],
        )
        for message in await person.walk()
    ])  # fmt: skip


async def lose_mail_and_restore_the_account(directory, store, restored, token, lost):
    export, one_folder, whole = blocks("backup.md", "One account")
    async with serving(store) as server, server.client(token) as http:
        ada = Person(None, token, http)
        then = await contents(ada)
        await ada.delete(f"/v1/messages/{lost}")
        await follow(export + one_folder, directory, MAILSTORE_STORE=store, RESTORED=restored)
        assert [found["subject"] for found in await ada.walk(q="in:Restored")] == ["Soup"]
        await follow(whole, directory, MAILSTORE_STORE=store)
        http.headers["Authorization"] = f"Bearer {await token_of(store)}"
        assert await contents(ada) == then


async def test_the_embedded_store_and_then_one_account_are_restored(tmp_path):
    need("sqlite3", "apt-get install sqlite3")
    back_up, restore = blocks("backup.md", "The embedded store")
    mailstore("account", "add", ADA, "--store", store := str(tmp_path / "store"))
    token = await token_of(store)
    async with at_a_server(store, token) as ada:
        soup = await fill(ada)
        then = await contents(ada)
        await follow(back_up, tmp_path, MAILSTORE_STORE=store)
        await ada.delete(f"/v1/messages/{soup}")
        state = (await ada.get("/v1/collections"))["state"]

    await follow(restore, tmp_path, MAILSTORE_STORE=store)
    token = await token_of(store)
    async with at_a_server(store, token) as ada:
        assert await contents(ada) == then
        assert [found["id"] for found in await ada.walk(q="soup")] == [soup]
        changes = await ada.http.get("/v1/changes", params={"since": state})
        assert problem_of(changes) == (410, "state_too_old")

    (beside := tmp_path / "beside").mkdir()
    shutil.copy(tmp_path / "backup.sqlite3", beside / "mailstore.sqlite3")
    await lose_mail_and_restore_the_account(tmp_path, store, str(beside), token, soup)

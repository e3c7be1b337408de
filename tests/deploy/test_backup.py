"""docs/backup.md, on the embedded store."""

import re

import pytest

from tests.admin.backups.conftest import signed_in, worker_on
from tests.deploy.manual import blocks, follow
from tests.support.api import letter, problem_of, running_site

pytestmark = pytest.mark.slow

ADA = "ada@example.com"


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


async def back_up_lose_mail_and_restore_it(directory, store, ada):
    """For one who has been `fill`ed."""
    [back_up] = blocks("backup.md", "Taking a backup")
    [give_back] = blocks("backup.md", "One folder or one account")
    then = await contents(ada)
    assert "1 backup: sound" in await follow(back_up, directory, MAILSTORE_STORE=store)
    for message in await ada.walk():
        await ada.delete(f"/v1/messages/{message['id']}")
    printed = await follow(give_back, directory, MAILSTORE_STORE=store)
    assert re.findall(r"(?m)^(Would add|Added) (\d)", printed) == [
        *(("Would add", "2"), ("Added", "1"), ("Added", "1"))
    ]
    assert await contents(ada) == then


async def test_a_folder_an_account_and_the_whole_store_are_restored(tmp_path):
    store, restored = str(tmp_path / "store"), str(tmp_path / "restored")
    async with worker_on(store) as worker, running_site(worker.engine) as site:
        ada = await site.person(ADA)
        soup = await fill(ada)
        await back_up_lose_mail_and_restore_it(tmp_path, store, ada)
        then, state = await contents(ada), (await ada.get("/v1/collections"))["state"]

    [restore] = blocks("backup.md", "The whole store")
    await follow(restore, tmp_path, RESTORED=restored)
    async with worker_on(restored) as worker, running_site(worker.engine) as site:
        ada = await signed_in(site, ada.account)
        assert await contents(ada) == then
        assert [found["id"] for found in await ada.walk(q="soup")] == [soup]
        changes = await ada.http.get("/v1/changes", params={"since": state})
        assert problem_of(changes) == (410, "state_too_old")

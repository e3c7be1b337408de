import shutil

import pytest

from tests.support.api import Person, letter
from tests.support.servers import mailstore, serving

pytestmark = pytest.mark.slow

ADDRESS = "ada@example.com"


async def work(store):
    """Adds a message and a folder. Gives the ids of the mail that was there, and the new ones."""
    token = mailstore("account", "token", ADDRESS, "--store", store).stdout.strip()
    async with serving(str(store)) as server, server.client(token) as http:
        me = Person(None, token, http)
        there = [m["id"] for m in await me.walk()]
        message, folder = await me.add(letter()), await me.make("folder", f"After {len(there)}")
        assert (await me.change(message["id"], folder=folder))["folder"] == folder
        assert [m["id"] for m in await me.walk(in_=folder)] == [message["id"]]
        return there, {message["id"], message["thread_id"], folder}


async def test_no_id_comes_back_however_often_a_backup_is_restored(tmp_path):
    store, backup = tmp_path / "store", tmp_path / "backup"
    mailstore("account", "add", ADDRESS, "--store", store)
    _, kept = await work(store)
    shutil.copytree(store, backup)
    _, lost = await work(store)
    for _ in range(2):
        shutil.rmtree(store)
        shutil.copytree(backup, store)
        mailstore("recover", "--store", store)
        (there,), new = await work(store)
        assert there in kept
        assert not new & (kept | lost)
        lost |= new

    token = mailstore("account", "token", ADDRESS, "--store", store).stdout.strip()
    async with serving(str(store)) as server, server.client(token) as http:
        for id in lost - new:
            path = {"m": "messages/", "t": "threads/", "c": "messages?in="}[id[0]]
            assert (await http.get(f"/v1/{path}{id}")).status_code == 404

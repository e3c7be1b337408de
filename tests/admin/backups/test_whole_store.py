import dataclasses
import errno
import itertools
import os
import random
import stat

import pytest
from msgspec.structs import replace

from mailstore.accounts import directory, domains, lifecycle, saving
from mailstore.admin.backups import capturing, contents, files, tables, upkeep
from mailstore.engines.port import DeleteRange, Level, Put
from mailstore.engines.sqlite.database import is_of_earlier_format
from mailstore.errors import Conflict, InvalidRequest, MailstoreError, NotFound, Unavailable
from mailstore.mail.storage import heads, ledger
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.schema.tables.mail import CHANGES, HEADERS, HEADS, MESSAGES
from mailstore.service import removal
from tests.admin.backups.conftest import (
    Backups,
    damage,
    destroyed_subjects,
    mail_of,
    signed_in,
    worker_on,
)
from tests.formats import frozen
from tests.support.accounts import PASSWORD, rows_in
from tests.support.api import letter, problem_of
from tests.support.faults import FaultyEngine
from tests.support.rigs import fill, quiet_site

LARGE = random.Random(1).randbytes(300_000).hex()
SAMPLES = {"text": "sample", "int": 7, "bigint": 7, "blob": b"sample", "boolean": True}


async def test_a_store_comes_back_by_way_of_either_engine(site, backups, own_store_url, tmp_path):
    ada = await site.person(password=PASSWORD, name="Ada", quota=10**9)
    await lifecycle.add_alias(site.worker.engine, ada.account.id, "lovelace@example.com")
    group = await lifecycle.create(site.worker.engine, "all@example.com")
    group = await saving.change(
        site.worker.engine,
        group.id,
        lambda made: dataclasses.replace(made, is_group=True, forward_to=(ada.account.address,)),
    )
    hosted = await domains.all_domains(site.worker.engine)
    work, urgent = await ada.make("folder", "Work"), await ada.make("tag", "urgent")
    plans = await ada.add(letter("Plans", body=LARGE), folder=work)
    await ada.change(plans["id"], add_tags=[urgent], starred=True)
    await ada.add(letter("Soup"), seen=True)
    account = await directory.get(site.worker.engine, ada.account.id)
    mail, state = await mail_of(ada), (await ada.get("/v1/collections"))["state"]
    head = await heads.current(site.store_of(ada))
    await backups.take()

    async with worker_on(own_store_url) as between, worker_on(tmp_path / "last") as last:
        await backups.restore(between)
        await (again := Backups(between, tmp_path / "again")).take()
        report = (await again.restore(last)).reports[account.address]
        assert (report.differences, report.mended) == ([], [])
        for engine in (between.engine, last.engine):
            assert await directory.find(engine, "lovelace@example.com") == account
            assert await directory.holder(engine, group.address) == group
            assert await domains.all_domains(engine) == hosted
            assert all([ttl async for _, _, ttl in engine.dump(CHANGES, account.id)])
            async with quiet_site(engine) as there:
                assert (await there.client(ada.token).get("/v1/account")).status_code == 401
                back = await signed_in(there, account)
                await back.post("/v1/sessions", {"address": account.address, "password": PASSWORD})
                assert await mail_of(back) == mail
                assert [found["id"] for found in await back.walk(q="plans")] == [plans["id"]]
                changes = await back.http.get("/v1/changes", params={"since": state})
                assert problem_of(changes) == (410, "state_too_old")
                now = await heads.current(there.store_of(back))
                assert now.first_uid_validity > head.last_uid_validity
                await back.add(letter("Afterwards"))


async def test_every_table_is_taken_or_left_out_on_purpose(tmp_path):
    async with worker_on(tmp_path / "live") as worker:
        engine, backups = worker.engine, Backups(worker, tmp_path / "backups")
        async with quiet_site(engine) as site:
            me = await site.person()
            await me.add(letter())
            await me.delete(f"/v1/messages/{(await me.add(letter('Gone')))['id']}")
        used = {name for name, _, _ in await rows_in(engine)}
        for table in (*tables.BY_ACCOUNT, *tables.SHARED, *tables.IN_THE_LEDGER):
            if table.name not in used:
                row = tuple(SAMPLES[type] for type in (table.clustering | table.values).values())
                await engine.write(me.account.id, [Put(table, [row])], level=Level.QUORUM)
        for table in tables.IN_THE_LEDGER:
            await ledger.note(AccountStore(worker, me.account.id), table, [me.account.id])
        await backups.take()

    manifest = contents.read_manifest(backups.top)
    own = contents.account_shelf(backups.top, me.account.id)
    shelves = {contents.store_shelf(backups.top): manifest.pages}
    shelves[own] = own.contents(manifest.accounts[0].contents).pages
    taken = {name for pages in shelves.values() for name, names in pages.items() if names}
    assert manifest.columns.keys() - taken == {t.name for t in (*tables.LEFT_OUT, HEADS, MESSAGES)}


@pytest.mark.parametrize("page_rows", [5, 2000])
async def test_a_busy_account_is_taken_as_at_one_commit(
    site, me, backups, tmp_path, monkeypatch, page_rows
):
    monkeypatch.setattr(capturing, "PAGE_ROWS", page_rows)
    ids, engine = await fill(site.store_of(me), 36, thread_size=3), site.worker.engine
    for _ in range(7):
        await me.delete(f"/v1/messages/{ids.pop()}")
    turns, work = itertools.count(), await me.make("folder", "Work")

    async def dump(table, partition=None, real=engine.dump):
        async for row in real(table, partition):
            yield row
        if partition and (turn := next(turns)) < len(tables.BY_ACCOUNT):
            match turn % 3:
                case 0:
                    await me.delete(f"/v1/messages/{ids.pop(turn % len(ids))}")
                case 1:
                    await me.change(ids[turn % len(ids)], folder=work, seen=True)
                case 2:
                    await me.add(letter("Re: 0 things", References="<0@example.org>"))

    monkeypatch.setattr(engine, "dump", dump)
    assert (await Backups(Worker(engine), backups.top).take()).bodies_lost == {}
    async with worker_on(tmp_path / "new") as worker:
        report = (await backups.restore(worker)).reports[me.account.address]
        assert (report.differences, bool(report.mended)) == ([], page_rows == 5)
        async with quiet_site(worker.engine) as there:
            back = await signed_in(there, me.account)
            assert await mail_of(back) == await mail_of(me)
            assert await destroyed_subjects(back) == await destroyed_subjects(me)


async def test_an_account_that_is_removed_meanwhile_is_left_out(site, me, backups, monkeypatch):
    other, engine = await site.person(), site.worker.engine

    async def dump(table, partition=None, real=engine.dump):
        if (table, partition) == (HEADERS, other.account.id):
            await removal.remove(site.worker, other.account.id, grace=0)
        async for row in real(table, partition):
            yield row

    monkeypatch.setattr(engine, "dump", dump)
    assert (await backups.take()).accounts == 1


async def test_a_later_backup_copies_only_new_mail_and_all_is_private(me, backups):
    await me.add(letter("Old"))
    assert (await backups.take()).bodies_copied == 1
    bodies = backups.files("accounts/*/bodies/*/*")
    await me.add(letter("New"))
    taken = await backups.take()
    assert (taken.messages, taken.bodies_copied) == (2, 1)
    assert bodies.items() < backups.files().items()
    every = [backups.top, *backups.top.rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in every} == {0o600, 0o700}


async def test_only_the_latest_are_kept_and_nothing_of_the_others(site, me, backups, command):
    gone = await site.person()
    await gone.add(letter())
    await me.add(letter())
    await backups.take()
    await removal.remove(site.worker, gone.account.id, grace=0)
    with files.reading(backups.top):
        assert "Deleted" not in (await command("backup", backups.top, "--keep", 1))[1]
    assert "Deleted 2 older backups" in (await command("backup", backups.top, "--keep", 1))[1]
    assert [path.name for path in backups.top.glob("accounts/*")] == [me.account.id]
    assert (await command("backup", backups.top, "--list"))[1].endswith("Z  1 account, 1 message\n")
    assert await command("backup", backups.top, "--verify") == (0, "1 backup: sound\n")


async def test_a_backup_that_meets_a_full_disk_is_not_one(site, me, backups, monkeypatch):
    await fill(site.store_of(me), 3)
    real = os.fsync

    def fsync(descriptor):
        if len(backups.files("accounts/*/bodies/*/*")) > 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(MailstoreError, match=r"No backup was made .*No space left"):
            await backups.take()
    with pytest.raises(NotFound, match="was finished"):
        contents.read_manifest(backups.top)
    assert (await backups.take()).bodies_copied == 1
    assert upkeep.verify(backups.top) == []


async def test_a_body_that_the_store_has_lost_is_reported(site, me, backups, command):
    await me.add(letter())
    [(pack, _)] = [entry async for entry in ledger.entries(site.store_of(me), MESSAGES)]
    await site.worker.engine.write(pack, [DeleteRange(MESSAGES)], level=Level.QUORUM)
    site.people.clear()
    status, output = await command("backup", backups.top)
    assert (status, "the store has lost 1 message" in output) == (1, True)


async def test_damage_is_found_and_costs_only_what_is_damaged(site, me, backups, command, tmp_path):
    other = await site.person()
    for person in (me, me, other):
        await person.add(letter())
    await backups.take()
    damage(min(backups.files(f"accounts/{me.account.id}/bodies/*/*")))
    min(backups.files(f"accounts/{other.account.id}/rows/*")).unlink()
    status, output = await command("backup", backups.top, "--verify")
    assert (status, output.count("is damaged"), output.count("is missing")) == (1, 1, 1)

    status, output = await command("restore", backups.top, store=tmp_path / "new")
    assert (status, "Restored 1 account" in output) == (1, True)
    assert f"{me.account.address}: 1 difference" in output
    assert f"{other.account.address} is left out" in output


async def test_a_restore_that_was_cut_short_serves_nothing_and_goes_on(me, backups, tmp_path):
    await me.add(letter())
    await backups.take()
    async with worker_on(tmp_path / "new") as worker:
        faulty = FaultyEngine(worker.engine)
        for call in (3, 12, 30):
            faulty.fail(call, times=1000)
            with pytest.raises(Unavailable):
                await backups.restore(Worker(faulty))
            assert await directory.all_accounts(worker.engine) == []
        await backups.restore(worker)
        with pytest.raises(Conflict, match="only into an empty store"):
            await backups.restore(worker)
        async with quiet_site(worker.engine) as there:
            assert await mail_of(await signed_in(there, me.account)) == await mail_of(me)


async def test_a_store_of_an_earlier_release_is_not_upgraded_by_a_backup(command, tmp_path):
    frozen.embedded(old := tmp_path / "old")
    with pytest.raises(InvalidRequest, match="An earlier release"):
        await command("backup", tmp_path / "backups", store=old)
    assert is_of_earlier_format(old)


async def test_bad_input_is_refused_and_changes_nothing(site, me, backups, command, tmp_path):
    new, top = tmp_path / "new", backups.top
    with pytest.raises(Conflict, match="something other than backups"):
        await command("backup", tmp_path)
    with pytest.raises(InvalidRequest, match="holds no backups"):
        await command("restore", tmp_path, store=new)
    name = (await backups.take()).name
    with files.writing(top), pytest.raises(Conflict, match="Another backup"):
        await backups.take()
    with pytest.raises(NotFound, match="There is no backup 1999"):
        await command("restore", top, "--from", "1999", store=new)
    with pytest.raises(InvalidRequest, match="need the address"):
        await command("restore", top, "--folder", "Inbox", store=new)
    with pytest.raises(Conflict, match="only into an empty store"):
        await command("restore", top)
    assert await command("restore", top, "--dry-run", store=new) == (
        0,
        f"Would restore 1 account from {name}\n",
    )

    manifest = contents.read_manifest(top)
    for newer in ({"format": 99}, {"columns": {"calendars": ("id",)}}):
        contents.write_manifest(top, replace(manifest, **newer))
        with pytest.raises(InvalidRequest, match="upgrade mailstore"):
            await command("restore", top, store=new)
    damage(contents.manifest_file(top, name))
    with pytest.raises(files.Damaged):
        await command("restore", top, store=new)
    assert not new.exists()

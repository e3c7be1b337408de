"""What an operator does with a store that has an object store."""

import asyncio
import json
import time

import pytest

from mailstore.admin import collecting, copying, moving, purging
from mailstore.engines.port import DeleteRange, Level
from mailstore.errors import BlobsUnavailable, Conflict, InvalidRequest
from mailstore.mail.model.destroyed import Choice
from mailstore.mail.storage.blobs import attachment, freed, holds, terms, transfers
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.blobs import BLOB_HOLDERS, BLOB_HOLDS
from mailstore.schema.tables.mail import MESSAGES
from mailstore.service import removal
from mailstore.service.destroyed import erasing
from mailstore.service.destroyed.choosing import Request
from tests.admin.backups.conftest import damage, mail_of, signed_in, worker_on
from tests.support.api import letter
from tests.support.blobs import InDirectory, file_of, with_files
from tests.support.rigs import quiet_site

REPORT, PHOTO = file_of(400_000, 1), file_of(30_000, 2)


def in_days(days):
    return time.time() + days * freed.DAY


async def two_with_one_report(site):
    ada, bob = await site.person(), await site.person()
    await ada.add(letter("Small"))
    await ada.add(with_files(REPORT, PHOTO, subject="Both"))
    await bob.add(with_files(REPORT, subject="Report", ending=b"\n"))
    return ada, bob


async def destroy_all(person):
    for message in await person.walk(q="in:anywhere"):
        await person.delete(f"/v1/messages/{message['id']}")


async def erase_all(site, person):
    await destroy_all(person)
    async for _ in erasing.erase(
        AccountStore(site.worker, person.account.id), Request(Choice(), 2**62, None)
    ):
        pass
    await site.worker.settle()


async def test_mail_moves_out_and_back_in_while_it_is_used(
    site, command, directory_bucket, tmp_path
):
    with pytest.raises(InvalidRequest, match="no object store"):
        await command("blobs", "move-out")
    ada, bob = await two_with_one_report(site)
    before = await mail_of(ada), await mail_of(bob)

    async def move(way, *options):
        moving = asyncio.create_task(command("blobs", way, "--json", *options))
        while not moving.done():
            assert await mail_of(ada) == before[0]
            await asyncio.wait([moving], timeout=0.05)
        status, said = moving.result()
        assert status == 0
        return json.loads(said)

    await destroy_all(bob)
    out = await move("move-out", "--blobs", directory_bucket.url)
    assert (out["messages"], len(directory_bucket.sizes())) == (2, 2)
    assert out["size"] > 2 * len(REPORT)
    assert (await move("move-out"))["messages"] == 0
    assert "30 days" in (await command("blobs", "status"))[1]

    assert (await move("move-in"))["messages"] == 2
    directory_bucket.path.rename(tmp_path / "given-up")
    [kept] = await bob.walk("/v1/destroyed")
    await bob.post(f"/v1/destroyed/{kept['id']}/undelete", None)
    assert (await mail_of(ada), await mail_of(bob)) == before
    await ada.add(with_files(file_of(50_000, 3)))
    assert (await command("check"))[0] == 0
    assert "closed" in (await command("blobs", "status"))[1]

    other = InDirectory(tmp_path / "other")
    assert (await command("blobs", "move-out", "--blobs", other.url))[0] == 0
    assert len(other.sizes()) == 3
    assert await mail_of(bob) == before[1]


@pytest.mark.parametrize("move", [moving.move_out, moving.move_in])
async def test_mail_that_is_erased_under_a_move_leaves_nothing(
    site, directory_bucket, monkeypatch, move
):
    ada, worker = await site.person(), site.worker
    await ada.add(with_files(PHOTO))
    store = AccountStore(worker, ada.account.id)
    await attachment.attach(worker, directory_bucket.url)
    if move is moving.move_in:
        await moving.move_out(store, moving.Moved())
    name = "download" if move is moving.move_in else "upload"
    transfer = getattr(transfers, name)

    async def overtaken(*arguments):
        result = await transfer(*arguments)
        monkeypatch.setattr(transfers, name, transfer)
        await erase_all(site, ada)
        await collecting.collect(worker, store.account)
        return result

    monkeypatch.setattr(transfers, name, overtaken)
    monkeypatch.setattr(collecting, "GRACE", 0)
    await move(store, moving.Moved())
    for _ in range(2):
        await collecting.collect(worker, store.account)
    await purging.purge(worker, in_days(31))
    assert not directory_bucket.sizes()
    assert not [row async for row in worker.engine.dump(MESSAGES)]


async def test_check_tells_an_outage_from_a_loss_and_mends_from_a_backup(
    site, command, backups, directory_bucket, tmp_path
):
    await attachment.attach(site.worker, directory_bucket.url)
    ada, _ = await two_with_one_report(site)
    before, engine = await mail_of(ada), site.worker.engine
    await backups.take()
    for *_, name in [h async for h in holds.of_account(AccountStore(site.worker, ada.account.id))]:
        await engine.write(name, [DeleteRange(BLOB_HOLDERS)], level=Level.QUORUM)
    status, said = await command("check")
    assert (status, said.count("lacks its reference")) == (1, 3)

    directory_bucket.path.rename(tmp_path / "away")
    status, said = await command("check", "--repair")
    assert (status, said.count("mended"), said.count("not checked")) == (75, 3, 2)
    assert (await command("recover", "--keep-tokens"))[0] == 0
    (tmp_path / "away").rename(directory_bucket.path)
    assert (await command("check"))[0] == 0

    sizes = directory_bucket.sizes()
    photo, report = sorted(sizes, key=sizes.get)
    (directory_bucket.path / photo).unlink()
    damage(directory_bucket.path / report)
    [both] = [each["id"] for each in await ada.walk() if each["subject"] == "Both"]
    status, said = await command("check", ada.account.address)
    assert status == 1
    assert f"{photo} of {both} is missing" in said
    assert f"{report} of {both} is damaged" in said
    status, said = await command("export", ada.account.address, tmp_path / "export")
    assert (status, both in said) == (1, True)
    assert (await command("blobs", "move-in"))[0] == 1
    assert (await command("check", "--repair", "--from", backups.top))[0] == 0
    assert await mail_of(ada) == before


async def test_a_backup_has_each_part_once_and_needs_no_object_store(
    site, command, backups, directory_bucket, tmp_path
):
    await attachment.attach(site.worker, directory_bucket.url)
    ada, bob = await two_with_one_report(site)
    before = await mail_of(ada)
    directory_bucket.path.rename(tmp_path / "away")
    with pytest.raises(BlobsUnavailable):
        await backups.take()
    (tmp_path / "away").rename(directory_bucket.path)
    assert not (await backups.take()).bodies_lost
    assert sum(path.stat().st_size for path in backups.files()) < 1.5 * len(REPORT)
    assert (await backups.take()).bodies_copied == 0

    damage(part := min(backups.files("parts/*/*"), key=lambda path: path.stat().st_size))
    status, said = await command("backup", backups.top, "--verify")
    assert (status, said.count(part.name)) == (1, 1)
    part.unlink()
    assert (await command("backup", backups.top, "--keep", 1))[0] == 0
    assert (await command("backup", backups.top, "--verify"))[0] == 0

    with pytest.raises(Conflict, match="another store"):
        await command("restore", backups.top, "--blobs", directory_bucket.url, store=tmp_path / "b")
    directory_bucket.path.rename(tmp_path / "away")
    other = InDirectory(tmp_path / "other")
    for store, options in ((tmp_path / "a", []), (tmp_path / "b", ["--blobs", other.url])):
        assert (await command("restore", backups.top, *options, store=store))[0] == 0
        async with worker_on(store) as worker, quiet_site(worker.engine) as restored:
            assert await mail_of(await signed_in(restored, ada.account)) == before
    assert len(other.sizes()) == 2
    (tmp_path / "away").rename(directory_bucket.path)

    await erase_all(site, ada)
    await collecting.collect(site.worker, ada.account.id)
    await purging.purge(site.worker, in_days(31))
    await backups.give_back(ada, folder="Inbox")
    assert (await mail_of(ada), len(directory_bucket.sizes())) == (before, 2)

    await erase_all(site, ada)
    await command("backup", backups.top, "--keep", 1)
    assert len(backups.files("parts/*/*")) == 1
    assert await mail_of(bob)


async def test_a_removed_accounts_parts_wait_for_snapshots_and_then_go(
    site, command, directory_bucket
):
    worker = site.worker
    await attachment.attach(worker, directory_bucket.url)
    ada, bob = await two_with_one_report(site)
    site.people.remove(ada)
    await removal.remove(worker, ada.account.id, grace=0)
    assert not [row async for row in worker.engine.dump(BLOB_HOLDS, ada.account.id)]
    await purging.purge_if_due(worker, in_days(terms.KEEP_DAYS - 0.01))
    assert len(directory_bucket.sizes()) == 2
    await command("blobs", "keep", 7)
    await purging.purge_if_due(worker, in_days(terms.KEEP_DAYS))
    assert len(directory_bucket.sizes()) == 2, "there is one purge a day"

    [(*_, needed)] = [h async for h in holds.of_account(AccountStore(worker, bob.account.id))]
    await freed.put_off(worker.engine, needed)  # as snapshots of two tables can have it
    await purging.purge_if_due(worker, in_days(terms.KEEP_DAYS + 1))
    assert list(directory_bucket.sizes()) == [holds.key_of(needed)]


@pytest.mark.cassandra
@pytest.mark.parametrize("own_store_url", ["cassandra"], indirect=True)
async def test_a_copy_takes_its_parts_along(site, directory_bucket, own_store_url):
    await attachment.attach(site.worker, directory_bucket.url)
    ada, _ = await two_with_one_report(site)
    await site.worker.settle()
    async with worker_on(own_store_url) as target:
        await copying.copy(site.worker.engine, target.engine, lambda table: None)
        assert await attachment.current(target) is None
        async with quiet_site(target.engine) as copied:
            assert await mail_of(await signed_in(copied, ada.account)) == await mail_of(ada)

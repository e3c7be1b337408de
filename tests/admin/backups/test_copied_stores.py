"""A copy of a store shares its object store, and only one of the two may change that."""

import pytest

from mailstore.admin import collecting, purging
from mailstore.engines.buckets import directory, s3
from mailstore.engines.buckets.bucket import Bucket
from mailstore.engines.port import Level, Put
from mailstore.errors import Conflict, InvalidRequest
from mailstore.mail.storage.blobs import attachment
from mailstore.schema.tables import TABLES
from mailstore.service import removal
from tests.admin.backups.conftest import mail_of, signed_in, worker_on
from tests.admin.backups.test_object_store import erase_all, in_days, two_with_one_report
from tests.support.blobs import file_of, with_files
from tests.support.rigs import quiet_site


async def restore_snapshot(source, target):
    for table in TABLES.values():
        async for partition, row, ttl in source.dump(table):
            cells = {c: v for c, v in zip(table.columns, row, strict=True) if v is not None}
            put = Put(table, [tuple(cells.values())], tuple(cells), ttl)
            await target.write(partition, [put], level=Level.QUORUM)


async def test_a_copy_only_reads_until_it_takes_over(
    site, command, directory_bucket, own_store_url
):
    async def on_copy(*arguments):
        return await command(*arguments, store=own_store_url)

    bucket = directory_bucket
    await attachment.attach(site.worker, bucket.url)
    ada, bob = await two_with_one_report(site)
    await site.worker.settle()
    async with worker_on(own_store_url) as worker:
        await restore_snapshot(site.worker.engine, worker.engine)
        await bob.add(with_files(file_of(20_000, 3)))
        all_three = bucket.sizes()
        async with quiet_site(worker.engine) as copy:
            adas, bobs = await signed_in(copy, ada.account), await signed_in(copy, bob.account)
            assert await mail_of(adas) == await mail_of(ada)
            await bobs.add(with_files(file_of(20_000, 4)))
            await on_copy("blobs", "keep", 0)
            await erase_all(copy, adas)
            await collecting.collect(copy.worker, ada.account.id)
            await purging.purge(copy.worker, in_days(99))
            assert bucket.sizes() == all_three
            status, said = await on_copy("blobs", "status")
            assert (status, "take-over" in said) == (1, True)
            with pytest.raises(Conflict, match="take-over"):
                await on_copy("blobs", "move-out")
            with pytest.raises(InvalidRequest, match="--yes"):
                await on_copy("blobs", "take-over")

            before = await mail_of(bobs)
            await on_copy("blobs", "keep", 30)
            assert (await on_copy("blobs", "take-over", "--yes"))[0] == 0
            assert (await command("blobs", "status"))[0] == 1
            await purging.purge(copy.worker, in_days(29))
            assert bucket.sizes() == all_three
            await purging.purge(copy.worker, in_days(31))
            assert len(bucket.sizes()) == 1
            for way in ("move-out", "move-in", "move-out"):
                assert (await on_copy("blobs", way))[0] == 0
                assert await mail_of(bobs) == before
            assert (await on_copy("check"))[0] == 0

            await removal.remove(copy.worker, bob.account.id, grace=0)
            await purging.purge(copy.worker, in_days(31))
            assert not bucket.sizes()
            copy.people.clear()
    site.people.clear()  # the old store has lost its parts


async def test_a_twin_with_the_same_identity_deletes_nothing(
    site, command, directory_bucket, own_store_url
):
    await attachment.attach(site.worker, directory_bucket.url)
    ada, bob = await two_with_one_report(site)
    await purging.purge(site.worker, in_days(0))
    await site.worker.settle()
    async with worker_on(own_store_url) as worker, quiet_site(worker.engine) as twin:
        worker.engine.identity = site.worker.engine.identity
        await restore_snapshot(site.worker.engine, worker.engine)
        await attachment.refresh(twin.worker)
        await bob.add(with_files(file_of(20_000, 3)))
        all_three = directory_bucket.sizes()
        await removal.remove(twin.worker, ada.account.id, grace=0)
        await removal.remove(twin.worker, bob.account.id, grace=0)
        for day in (1, 2, 99):
            await purging.purge(twin.worker, in_days(day))
            await purging.purge(site.worker, in_days(day))
        assert directory_bucket.sizes() == all_three

    status, said = await command("blobs", "status")
    assert (status, "Another copy" in said) == (1, True)
    with pytest.raises(InvalidRequest, match="--yes"):
        await command("blobs", "take-over")
    await command("blobs", "take-over", "--yes")
    assert (await command("blobs", "status"))[0] == 0
    for person in (ada, bob):
        await removal.remove(site.worker, person.account.id, grace=0)
    await purging.purge(site.worker, in_days(31))
    assert not directory_bucket.sizes()


async def test_the_daily_purge_finds_strays_and_leaves_all_else(site, any_bucket, monkeypatch):
    for module in (directory, s3):
        monkeypatch.setattr(module, "PAGE", 1)
    await attachment.attach(site.worker, any_bucket.url)
    await (await site.person()).add(with_files(file_of(20_000)))
    bucket = await attachment.required(site.worker)
    await bucket.put("blobs/00/notes.txt", b"not a part")
    before = any_bucket.sizes()
    for number in range(3):
        await bucket.put(f"blobs/00/00{number}-{'0' * 16}", b"a stray")
    for day in (0, 10**6):
        await purging.purge(site.worker, day * 86400)
    assert any_bucket.sizes() == before


async def test_check_downloads_a_part_once(site, command, directory_bucket, monkeypatch):
    await attachment.attach(site.worker, directory_bucket.url)
    ada, _ = await two_with_one_report(site)
    await site.worker.settle()
    keys, get = [], Bucket.get
    monkeypatch.setattr(Bucket, "get", lambda *given: keys.append(given[1]) or get(*given))
    assert (await command("check", ada.account.address))[0] == 0
    assert sorted(keys) == sorted(directory_bucket.sizes())

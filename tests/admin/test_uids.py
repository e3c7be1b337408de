"""Damage to what a folder keeps by UID, and to the counts of the bodies that copies share."""

from functools import partial

import pytest
from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.admin.checking import orphans
from mailstore.admin.checking.checker import Report, check
from mailstore.engines.port import DeleteRange, Put
from mailstore.mail.model.folders import FlagChange
from mailstore.mail.model.uids import Flags, UidIndex, UidSet, uid_set
from mailstore.mail.model.values import ARCHIVE, DELETED, FIRST_OWN, INBOX
from mailstore.mail.reads.folders import whole_index
from mailstore.mail.reads.reading import read
from mailstore.schema.tables.mail import COLLECTIONS, HEADERS, MEMBERS, SHARED_BODIES, UID_INDEX
from mailstore.service import folders
from mailstore.service.by_uid import folder_reads, folder_writes
from tests.admin.test_checking import age_every_pack, lose_a_row, plant, raise_a_number, stored
from tests.support.api import TINY, letter
from tests.support.rigs import fill, listed, quiet_site


@pytest.fixture
async def site(engine):
    async with quiet_site(engine, tuning=TINY) as site:
        yield site


@pytest.fixture
def store(site, me):
    return site.store_of(me)


@pytest.fixture
async def access(site, me, store):
    """Five messages, of which the first is flagged as deleted and the next two have copies."""
    await fill(store, 5)
    access = await site.access_of(me)
    await folder_writes.store_flags(
        access, INBOX, BitMap([1]), FlagChange("add", Flags(deleted=True))
    )
    await folder_writes.copy(access, INBOX, BitMap([2, 3]), ARCHIVE)
    return access


async def edit_entry(store, uid, **changes):
    ((_, chunk, data),) = await stored(store, UID_INDEX, INBOX)
    index = UidIndex.decode(data)
    entry = next(iter(index))._replace(uid=uid, **changes)
    await plant(store, Put(UID_INDEX, [(INBOX, chunk, index.edited({uid: entry}).encode())]))


async def set_column(name, value, store):
    await plant(store, Put(COLLECTIONS, [(INBOX, value)], ("number", name)))


async def count_a_body_that_is_not_shared(store):
    pack, *_ = (await stored(store, SHARED_BODIES))[0]
    await plant(store, Put(SHARED_BODIES, [(pack, 4, 2)]))


def lose_set(number):
    return partial(lose_a_row, MEMBERS, [number], 0)


# With the words that name it, and whether apps must then forget the folder's UIDs.
DAMAGE = {
    "lost chunk": (partial(lose_a_row, UID_INDEX, [INBOX], 0), "UID index of inbox", True),
    "stray entry": (partial(edit_entry, uid=9), "has 9, which belongs to no message", True),
    "wrong flags": (partial(edit_entry, uid=1, flags=Flags()), "UID index of inbox", True),
    "wrong message": (partial(edit_entry, uid=2), "UID index of inbox", True),
    "lost UIDs": (lose_set(uid_set(INBOX, UidSet.ALL)), "all UIDs of inbox", True),
    "lost unseen": (lose_set(uid_set(INBOX, UidSet.UNSEEN)), "unseen UIDs of inbox", False),
    "lost deleted": (lose_set(uid_set(INBOX, UidSet.DELETED)), "deleted UIDs of inbox", False),
    "lost deleted mail": (lose_set(DELETED), "set of deleted mail", False),
    "low next UID": (partial(set_column, "uid_next", 5), "too low", True),
    "low modseq": (partial(set_column, "highest_modseq", 1), "too low", False),
    "wrong size": (partial(set_column, "crlf_size", 1), "counts of inbox", False),
    "wrong count": (partial(set_column, "flagged_deleted", 0), "counts of inbox", False),
    "lost holders": (partial(lose_a_row, SHARED_BODIES, [], 0), "shared_bodies", False),
    "wrong holders": (partial(raise_a_number, SHARED_BODIES, [], "holders"), "shared_b", False),
    "stray holders": (count_a_body_that_is_not_shared, "shared_bodies", False),
}


async def view(access, store):
    """The whole index is read through the worker's cache."""
    opened = await folder_reads.open_folder(access, INBOX)
    index, _ = await read(store, partial(whole_index, number=INBOX))
    sets = await stored(store, MEMBERS), await stored(store, SHARED_BODIES)
    return opened.uid_validity, (
        list(index),
        replace(opened.folder, uid_validity=0, highest_modseq=0),
        sets,
    )


@pytest.mark.parametrize("kind", DAMAGE)
async def test_damage_is_found_and_mended(access, store, kind):
    damage, words, renews = DAMAGE[kind]
    validity, truth = await view(access, store)
    await damage(store)
    found = await check(store)
    assert any(words in line for line in found.differences), found
    assert (await check(store, repair=True)).differences == []
    new_validity, now = await view(access, store)
    assert (now, new_validity > validity) == (truth, renews)


async def test_index_that_was_cached_while_damaged_is_dropped_by_the_repair(access, store):
    await lose_a_row(UID_INDEX, [INBOX], 0, store)
    assert len((await read(store, partial(whole_index, number=INBOX)))[0]) == 0
    await check(store, repair=True)
    assert len((await read(store, partial(whole_index, number=INBOX)))[0]) == 5


async def test_messages_that_came_to_share_a_uid_are_parted(access, store, me):
    before = await folder_reads.open_folder(access, INBOX)
    await set_column("uid_next", 2, store)
    await me.add(letter(), seen=True)
    assert (await check(store, repair=True)).differences == []
    after = await folder_reads.open_folder(access, INBOX)
    assert (list(after.uids), after.folder.uid_next) == ([1, 2, 3, 4, 5, 6], 7)
    assert after.uid_validity > before.uid_validity


async def test_lost_record_leaves_its_folder_and_its_copy_keeps_the_body(access, store, me):
    await lose_a_row(HEADERS, [], 1, store)
    await age_every_pack(store, 8)
    report = await check(store, repair=True)
    assert (report.differences, report.bodies_removed) == ([], 0)
    assert list((await folder_reads.open_folder(access, INBOX)).uids) == [1, 3, 4, 5]


async def test_lost_collections_come_back_fit_for_mail_apps(site, store, me):
    folder, access = await me.make("folder", "Work"), await site.access_of(me)
    await me.add(letter(), folder=folder)
    tag, plain = (await folders.ensure_keywords(access, ["Red", "$Forwarded"])).values()
    change = FlagChange("add", Flags(deleted=True, keywords=(tag, plain)))
    await folder_writes.store_flags(access, FIRST_OWN, BitMap([1]), change)
    before = await folder_reads.open_folder(access, FIRST_OWN)
    await plant(store, DeleteRange(COLLECTIONS))
    assert (await check(store, repair=True)).differences == []
    await me.add(letter(), folder=folder)
    after = await folder_reads.open_folder(access, FIRST_OWN)
    assert (list(after.uids), after.uid_validity > before.uid_validity) == ([1, 2], True)
    assert (await folders.tree(access)).keywords.keys() == {tag, plain}
    assert [c["kind"] for c in (await me.collections()).values()][8:] == ["folder", "tag"]


async def test_body_that_is_copied_during_the_sweep_is_no_orphan(site, store, me, monkeypatch):
    await me.add(raw := letter())
    await age_every_pack(store, 8)
    access, blocks = await site.access_of(me), orphans.blocks

    async def after_a_move_by_copying(*args, **options):
        await folder_writes.copy(access, INBOX, BitMap([1]), ARCHIVE)
        await folder_writes.destroy(access, INBOX, BitMap([1]))
        async for block in blocks(*args, **options):
            yield block

    monkeypatch.setattr(orphans, "blocks", after_a_move_by_copying)
    assert await check(store, repair=True) == Report()
    (id,) = await listed(me, "archive")
    assert (await me.http.get(f"/v1/messages/{id}/raw")).content == raw

from collections import Counter
from functools import partial
from itertools import count

import pytest
from hypothesis import given, settings

from mailstore.engines.port import DeleteRange, Level
from mailstore.mail.model.folders import folded
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.schema.tables.mail import HEADERS, MESSAGES
from mailstore.transfer.found import Collections, Found
from mailstore.transfer.inbound.importing import import_mail
from mailstore.transfer.outbound.exporting import export_mail
from mailstore.transfer.outbound.writers import Format
from tests.support.api import letter
from tests.support.faults import FaultyEngine
from tests.transfer.accounts import contents, import_paths
from tests.transfer.mailboxes import Read, counted_by_python
from tests.transfer.strategies import accounts


def has_no_twins(paths):
    """Names that differ only in case are one collection."""
    return len({tuple(map(folded, path)) for path in paths}) == len(paths)


@pytest.mark.slow
@settings(max_examples=8)
@given(account=accounts().filter(lambda each: has_no_twins(each[0]) and has_no_twins(each[1])))
async def test_export_then_import_gives_the_same_account(site, tmp_path_factory, account):
    folders, tags, messages = account
    messages = {(raw, marks.folder): (raw, marks, at) for raw, marks, at in messages}.values()
    original = await site.person()
    items = [Collections(tuple(folders), tuple(tags)), *(Found(*each) for each in messages)]
    await import_mail(site.store_of(original), partial(list, items))
    before = await contents(original)
    assert (before[0] >= set(folders), *before[1:]) == (True, set(tags), Counter(messages))
    for format in Format:
        top, copy = tmp_path_factory.mktemp("export"), await site.person()
        await export_mail(site.store_of(original), top, format)
        assert counted_by_python(top, format) == len(messages)
        await import_paths(site, copy, top)
        assert await contents(copy) == before


@pytest.mark.parametrize("format", Format)
async def test_exact_copies_within_a_folder_stay_apart(site, me, tmp_path, format):
    for folder in ("inbox", "inbox", "trash"):
        await me.add(letter(), folder=folder)
    assert (await export_mail(site.store_of(me), tmp_path / "out", format)).messages == 3
    copy = await site.person()
    tally = await import_paths(site, copy, tmp_path / "out")
    assert (tally.added, tally.already_there) == (3, 0)


async def test_mail_that_changes_during_an_export_is_written_once(site, me, tmp_path, monkeypatch):
    monkeypatch.setattr("mailstore.transfer.outbound.contents._HEADERS_AT_ONCE", 1)
    ids = {name: (await me.add(letter(name), folder="sent"))["id"] for name in "abcde"}
    engine, calls = site.worker.engine, count()

    async def get_many(table, account, keys, real=engine.get_many, **options):
        if (table, keys) == (HEADERS, [(2,)]) and not next(calls):
            await me.change(ids["a"], folder="trash")
            await me.change(ids["c"], folder="inbox")
            await me.change(ids["d"], folder=await me.make("folder", "New"))
            await me.delete(f"/v1/messages/{ids['e']}")
        return await real(table, account, keys, **options)

    # A worker of its own, so that the indexer's reads are not taken for the export's.
    watched = FaultyEngine(engine)
    watched.get_many = get_many
    store = AccountStore(Worker(watched), me.account.id)
    done = await export_mail(store, tmp_path / "out", Format.MBOX)
    assert (done.messages, done.missing) == (4, ())
    assert Read(tmp_path / "out").places == {"a": "Sent", "b": "Sent", "c": "Inbox", "d": "Sent"}


async def test_a_message_whose_body_is_lost_is_named_and_the_rest_written(site, me, tmp_path):
    lost, _ = [await me.add(letter(name)) for name in "ab"]
    header, _ = await read(site.store_of(me), lambda snapshot: snapshot.record(1))
    pack = header.fixed.body.pack
    await site.worker.engine.write(pack, [DeleteRange(MESSAGES)], level=Level.QUORUM)
    done = await export_mail(site.store_of(me), tmp_path / "out", Format.MBOX)
    assert (done.missing, Read(tmp_path / "out").places) == ((lost["id"],), {"b": "Inbox"})
    site.people.remove(me)  # or the closing check finds it too

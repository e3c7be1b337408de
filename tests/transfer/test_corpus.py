"""Real mail, from its files through the command to REST, and out and in again."""

import pytest

from mailstore.transfer.outbound.writers import Format
from tests.support.corpus import CORPUS_SIZE
from tests.support.stores import embedded_only
from tests.transfer.accounts import raw_of, summaries
from tests.transfer.mailboxes import Read, counted_by_python

pytestmark = pytest.mark.slow


def test_each_file_is_one_message_less_its_envelope(corpus_dir, corpus):
    read = Read(corpus_dir)
    assert (len(read.raws), read.skipped) == (CORPUS_SIZE, [])
    assert read.raws == corpus


@embedded_only
async def test_the_corpus_comes_in_whole_and_goes_out_whole(
    site, me, command, run_import, corpus_dir, corpus, tmp_path
):
    """On Cassandra, the tests of search import it, and test_exporting makes a round trip."""
    assert await run_import(me, corpus_dir) == (CORPUS_SIZE, 0, 0)
    assert await run_import(me, corpus_dir) == (0, CORPUS_SIZE, 0)
    await command("check", me)

    items = await me.walk(in_="inbox")
    assert sorted([await raw_of(me, item) for item in items]) == sorted(corpus)
    ids = sorted(item["id"] for item in items)
    for sort in ("date", "sender", "recipient", "subject", "size"):
        up, down = [await me.walk(in_="inbox", sort=sort, order=each) for each in ("asc", "desc")]
        assert sorted(item["id"] for item in up) == ids
        assert up == down[::-1]
        if field := {"date": "received_at", "size": "size"}.get(sort):
            assert [item[field] for item in up] == sorted(item[field] for item in up)
    for order in ("asc", "desc"):
        threads = await me.walk("/v1/threads", in_="inbox", order=order)
        assert sum(thread["count"] for thread in threads) == CORPUS_SIZE
    await assert_survives_export(site, me, ids, command, run_import, corpus, tmp_path)


async def assert_survives_export(site, me, ids, command, run_import, corpus, tmp_path):
    folder, tag = await me.make("folder", "Lists/2002"), await me.make("tag", "Später")
    changes = [{"folder": folder}, {"folder": "spam"}, {"add_tags": [tag]}]
    changes += [{flag: True} for flag in ("seen", "starred", "answered")]
    for n, change in enumerate(changes):
        await me.post("/v1/batch", {"ids": ids[n :: 20 + n], "change": change})

    original = await described(me)
    for format in Format:
        top, copy = tmp_path / format, await site.person()
        await command("export", me, top, "--format", format)
        assert counted_by_python(top, format) == CORPUS_SIZE
        assert sorted(Read(top).raws) == sorted(corpus)
        assert await run_import(copy, top, "--no-index") == (CORPUS_SIZE, 0, 0)
        assert await described(copy) == original


async def described(person):
    """Every summary, with names in place of the ids that differ between accounts."""
    names = {id: each["name"] for id, each in (await person.collections()).items()}
    return sorted(
        repr(
            item
            | {"id": "", "thread_id": "", "folder": names[item["folder"]]}
            | {"tags": [names[tag] for tag in item["tags"]]}
        )
        for item in await summaries(person)
    )

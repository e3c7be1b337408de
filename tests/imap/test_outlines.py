"""Stored outlines: they come and go with their bodies, are made again, and are checked."""

import random

import pytest

from mailstore.admin.checking.checker import check
from mailstore.engines.port import Delete, DeleteRange, Level, Put
from mailstore.mail.model.outlines import VERSION
from mailstore.schema.tables.mail import MESSAGES, OUTLINES
from tests.imap.fetched import fetched
from tests.support.api import letter
from tests.support.imap import fill
from tests.undelete.steps import erase_all


@pytest.fixture
async def stored(site, me, imap):
    """Reads the rows of an account that has two messages."""
    await fill(imap, 2)
    await imap.ok("SELECT INBOX")
    return lambda: site.worker.engine.slice(OUTLINES, me.account.id, level=Level.QUORUM)


@pytest.fixture
def plant(site, me):
    return lambda *writes: site.worker.engine.write(me.account.id, writes, level=Level.QUORUM)


async def test_a_list_of_messages_reads_no_body(site, imap, stored):
    engine, pack = site.worker.engine, (await stored())[0][0]
    chunks = await engine.slice(MESSAGES, pack, level=Level.QUORUM)
    await engine.write(pack, [DeleteRange(MESSAGES)], level=Level.QUORUM)
    items = "ENVELOPE BODYSTRUCTURE PREVIEW BODY.PEEK[HEADER.FIELDS (From Subject X-Priority)]"
    assert len(await imap.ok(f"FETCH 1:2 ({items})")) == 2
    assert await imap.ok("FETCH 1:2 BODY.PEEK[]") == []
    await engine.write(pack, [Put(MESSAGES, chunks)], level=Level.QUORUM)


async def test_a_missing_or_old_outline_is_made_again(site, me, imap, stored, plant):
    first, second = rows = await stored()
    answer = await imap.ok("FETCH 1:2 FULL")
    await plant(Delete(OUTLINES, [first[:2]]), Put(OUTLINES, [(*second[:2], VERSION - 1, b"old")]))
    assert (await check(site.store_of(me))).differences == []
    assert await imap.ok("FETCH 1:2 FULL") == answer
    assert await stored() == rows


async def test_copies_share_an_outline_which_goes_with_the_last(site, me, imap, stored):
    await imap.ok("COPY 1 Archive")
    for folder, left in [("INBOX", 1), ("Archive", 0)]:
        await imap.ok(f"SELECT {folder}")
        await imap.ok(r"STORE 1:* +FLAGS (\Deleted)")
        await imap.ok("EXPUNGE")
        await erase_all(site.store_of(me))
        assert len(await stored()) == left


async def test_check_finds_and_mends_wrong_and_stray_outlines(site, me, imap, stored, plant):
    first, second = await stored()
    rows = [(*first[:3], second[3]), (*second[:3], b"damaged"), ("0" * 24, *first[1:])]
    await plant(Put(OUTLINES, rows))
    found = (await check(site.store_of(me))).differences
    assert [text.rpartition(" ")[2] for text in found] == ["outline", "outline", "stray"]
    assert (await check(site.store_of(me), repair=True)).mended == found
    assert (await fetched(imap, "ENVELOPE"))[1] == b"No. 1"


async def test_an_outline_that_is_too_large_to_store_is_served(imap, stored):
    names = [random.Random(n).randbytes(20).hex() for n in range(3000)]
    await imap.append(letter(to=",\r\n ".join(f"{name}@example.com" for name in names)))
    assert len(await stored()) == 2
    assert [to[2].decode() for to in (await fetched(imap, "ENVELOPE", 3))[5]] == names
    assert await fetched(imap, "BODY.PEEK[HEADER.FIELDS (Subject)]", 3) == b"Subject: Hello\r\n\r\n"

"""What one user's uploads can cost the server, and what ends them."""

import gzip
import io
import json
import zipfile

from mailstore.accounts import lifecycle
from mailstore.schema.tables.writing import PARCELS
from mailstore.service import removal
from mailstore.service.moving import uploaded
from mailstore.tasks.rows import read_state
from mailstore.transfer.formats import manifest
from mailstore.transfer.inbound import importing, uploaded_files, uploads
from tests.support.api import letter
from tests.support.servers import eventually
from tests.transfer.by_users.uploading import (
    begun,
    counts,
    imported,
    leaves_nothing,
    mbox_of,
    started,
)


def listing(folders):
    return json.dumps({"version": 1, "folders": folders, "tags": [], "tag_sets": []}).encode()


def chain_of(depth):
    return [{"name": "a", "parent": n - 1 if n else None} for n in range(depth)]


async def test_a_part_that_arrives_late_goes_with_the_next_import(site, scratch):
    me = await site.person()
    store = site.store_of(me)
    await begun(me, {"a": b"1"})
    old = await uploaded.latest(store)
    await begun(me, {"b": b"2"})
    await uploaded.save_part(store, old, 0, b"1")
    await begun(me, {"c": b"3"})
    assert await leaves_nothing(site, me, scratch)


async def test_a_crowd_of_tiny_messages_is_cut_short_and_known_past_the_survey(
    site, scratch, monkeypatch
):
    monkeypatch.setattr(uploaded_files, "_SPARE_ITEMS", 10)
    monkeypatch.setattr(importing, "_SURVEYED", 4)
    me, packed = await site.person(), gzip.compress(mbox_of(*[b"To: a\n\nb\n"] * 5000))
    fit = 10 + len(packed) // 50 - 1  # the folder is an item too
    report = await imported(me, {"Crowd.mbox.gz": packed})
    assert counts(report) == ("done", fit, 0, 1)
    assert "more tightly than mail can be" in report["reasons"][0]
    assert counts(await imported(me, {"Crowd.mbox.gz": packed})) == ("done", 0, fit, 1)


def test_a_manifest_of_absurd_depth_is_damaged():
    assert manifest.decode(listing(chain_of(1000)))
    assert manifest.decode(listing(chain_of(10_000))) is None


async def test_an_archive_that_swells_in_memory_fails_in_words(site, scratch, monkeypatch):
    monkeypatch.setattr(uploads, "_READER_BYTES", 64 << 20)
    me, packed = await site.person(), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.mbox", mbox_of(letter()))
        for number in range(40):
            archive.writestr(f"{number}/{manifest.NAME}", listing(chain_of(1000)))
    report = await imported(me, {"a.zip": packed.getvalue()})
    assert report["status"] == "failed"
    assert report["error"].startswith("The files hold too much.")
    assert await leaves_nothing(site, me, scratch)


async def test_suspension_and_removal_stop_an_import(site, scratch, paused):
    me, engine = await site.person(), site.worker.engine
    store, reached = site.store_of(me), paused[0]
    await started(me, {"a.eml": letter("One")})
    await reached.wait()
    await lifecycle.update(engine, me.account.id, suspended=True)
    assert await leaves_nothing(site, me, scratch)
    await lifecycle.update(engine, me.account.id, suspended=False)
    task = (await uploaded.latest(store)).task

    async def error():
        return (await read_state(engine, me.account.id, task)).error

    assert (await eventually(error)).startswith("The account was suspended")

    other = await site.person()
    reached.clear()
    await started(other, {"a.eml": letter("Two")})
    await reached.wait()
    (blob,) = (await uploaded.latest(site.store_of(other))).blobs
    await removal.remove(site.worker, other.account.id, grace=0)
    assert await leaves_nothing(site, other, scratch)
    assert not await engine.slice(PARCELS, blob, level=store.level)

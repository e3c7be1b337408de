"""A user's own import and export, through REST."""

import io
import mailbox
import tarfile
import time
import zipfile
from contextlib import closing

import pytest

from mailstore.accounts import tokens
from mailstore.accounts.model import FRESH_SECONDS
from mailstore.errors import Unavailable
from mailstore.mail.storage import bodies
from mailstore.service.moving import exports, uploaded
from mailstore.transfer.formats import mbox
from mailstore.transfer.found import Marks
from tests.support.api import letter, problem_of, running_site
from tests.transfer.by_users.uploading import (
    begun,
    counts,
    ended,
    held,
    imported,
    leaves_nothing,
    mbox_of,
    started,
)


async def test_an_export_is_read_back_whole_and_only_once(site, scratch, tmp_path, monkeypatch):
    monkeypatch.setattr(uploaded, "PART_BYTES", 1000)
    monkeypatch.setattr("mailstore.api.routes.moving.PART_BYTES", 1000)
    ada, bob = await site.person(), await site.person()
    work = await ada.make("folder", "Wörk")
    plans, tag = await ada.make("folder", "../Plans", work), await ada.make("tag", "To do")
    await ada.make("tag", "Private")
    await ada.add(letter("One", body="From here\r\n>From there"))
    await ada.add(letter("Gone"), folder="trash")
    plan = await ada.add(letter("Plan"), folder=plans, received_at="2019-03-12T10:00:00Z")
    await ada.change(plan["id"], seen=True, starred=True, add_tags=[tag])

    whole = await ada.http.get("/v1/export/zip")
    assert await ada.get("/v1/export") == {"name": f"{ada.account.address}.zip", "messages": 3}
    assert counts(await imported(bob, {"mail.zip": whole.content})) == ("done", 3, 0, 0)
    assert await held(bob) == await held(ada)
    await ada.change(plan["id"], folder="archive", starred=False)
    before = await held(ada)
    assert counts(await imported(ada, {"mail.zip": whole.content})) == ("done", 0, 3, 0)
    assert await held(ada) == before

    (moved,) = (each["id"] for each in await bob.walk(q="Plan"))
    await bob.change(moved, folder=(old := await bob.make("folder", "Old")))
    one = await bob.http.get("/v1/export/zip", params={"folder": old})
    with zipfile.ZipFile(io.BytesIO(one.content)) as archive:
        assert archive.namelist() == ["Old.mbox", "mailstore.json"]
        assert b"Private" not in archive.read("mailstore.json")
        with closing(mailbox.mbox(archive.extract("Old.mbox", tmp_path))) as opened:
            (message,) = opened
    assert (message["Subject"], set(message.get_flags())) == ("Plan", set("ROF"))
    assert counts(await imported(bob, {"old.zip": one.content})) == ("done", 0, 1, 0)
    assert await leaves_nothing(site, bob, scratch)


async def test_an_upload_is_not_trusted_and_its_report_is_in_words(site, scratch, tmp_path):
    me, packed = await site.person(), io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        link, outside = tarfile.TarInfo("link"), tarfile.TarInfo("../../../out.eml")
        link.type, link.linkname, outside.size = tarfile.SYMTYPE, "a.eml", len(letter("Out"))
        archive.addfile(link)
        archive.addfile(outside, io.BytesIO(letter("Out")))
    files = {
        "Trips.mbox": mbox_of(letter("Oslo"), letter("Rome")),
        "../../a.eml": letter("Loose"),
        "takeout.tgz": packed.getvalue(),
        "broken.gz": b"\x1f\x8b\x08" + b"\xff" * 50,
        "old.pst": b"!BDN" + bytes(600),
        "..": b"\x89PNG",
    }
    report = await imported(me, files)
    assert counts(report) == ("done", 4, 0, 4)
    assert report["reasons"] == [
        "takeout.tgz/link is a link or a special file; unpack the archive first.",
        "broken.gz is damaged.",
        "old.pst is an Outlook data file, which only the operator of this server can import.",
        "mail is not mail.",
    ]
    assert [path for path, *_ in await held(me)] == [("Inbox",)] * 2 + [("Trips",)] * 2
    assert await leaves_nothing(site, me, scratch)
    assert not list(tmp_path.rglob("*.eml"))


async def test_a_tag_of_absurd_depth_is_cut_short(site):
    me = await site.person()
    deep = b"".join(mbox.exported(letter(), Marks(tags=(("a",) * 500,)), 0))
    assert counts(await imported(me, {"Inbox.mbox": deep})) == ("done", 1, 0, 0)
    ((folder, _, tags, _),) = await held(me)
    assert (folder, tags) == (("Inbox",), [("a",) * 50])


async def test_limits_are_refused_before_any_upload_and_the_quota_holds(site, scratch):
    raws = [letter(f"Number {n}") for n in range(9)]
    me = await site.person(quota=len(raws[0]) * 5)
    limits = await me.get("/v1/imports")
    for files, refusal in (
        ([{"name": "a", "size": limits["max_bytes"] + 1}], (413, "too_large")),
        ([{"name": "a", "size": 1}] * (limits["max_files"] + 1), (413, "too_large")),
        ([], (422, "invalid_request")),
    ):
        assert problem_of(await me.http.post("/v1/imports", json={"files": files})) == refusal
    path = f"/v1/imports/{(await begun(me, {'a': b'12345'}))['id']}"
    assert problem_of(await me.http.post(f"{path}/start")) == (409, "conflict")
    for part, content in ((0, b"1234"), (1, b"12345"), (-1, b"12345")):
        assert (await me.http.put(f"{path}/parts/{part}", content=content)).status_code == 422
    assert (await me.http.put(f"{path}/parts/0", content=b"12345")).is_success

    report = await imported(me, {"Trips.mbox": mbox_of(*raws)}, folder="archive")
    assert counts(report) == ("failed", 5, 0, 0)
    assert report["error"].startswith("The mailbox is full")
    assert [path for path, *_ in await held(me)] == [("Archive",)] * 5
    assert await leaves_nothing(site, me, scratch)


async def test_cancelling_keeps_what_was_added_and_what_was_delivered(site, scratch, paused):
    me = await site.person()
    path = await started(me, {"a.eml": letter("Imported")})
    await paused[0].wait()
    await me.add(letter("Delivered"))
    second = await me.http.post("/v1/imports", json={"files": [{"name": "b", "size": 1}]})
    assert problem_of(second) == (409, "conflict")
    await me.post(f"{path}/cancel", None)
    assert counts(await ended(me)) == ("cancelled", 1, 0, 0)
    assert len(await held(me)) == 2
    assert await leaves_nothing(site, me, scratch)


async def test_another_worker_finishes_what_one_has_left(engine, scratch, paused, monkeypatch):
    monkeypatch.setattr("mailstore.tasks.runner.GRACE", 0.5)
    reached, go_on = paused
    async with running_site(engine) as first:
        me = await first.person()
        await started(me, {"a.mbox": mbox_of(letter("One"), letter("Two"))})
        await reached.wait()
    (scratch / "mailstore-import-killed/0").mkdir(parents=True)
    go_on.set()
    async with running_site(engine) as second:
        me.http = second.client(me.token)
        second.service.runner.run_soon(
            me.account.id, (await uploaded.latest(second.store_of(me))).task
        )
        assert counts(await ended(me)) == ("done", 2, 0, 0)
        assert await leaves_nothing(second, me, scratch)


async def test_an_export_that_fails_is_no_zip_and_lost_mail_is_owned_up_to(site, monkeypatch):
    me, load_many, sent = await site.person(), bodies.load_many, io.BytesIO()
    await me.add(letter("One"), folder="archive")
    await me.add(letter("Two"))
    access = await site.access_of(me)
    export, _ = await exports.prepare(access, None)

    async def fails_later(store, locations):
        if sent.tell():
            raise Unavailable("The store is away.")
        return await load_many(store, locations)

    async def has_lost(store, locations):
        return [None] * len(locations)

    async def download():
        async for piece in exports.pieces(access, export):
            sent.write(piece)

    with monkeypatch.context() as patch:
        patch.setattr(bodies, "load_many", fails_later)
        with pytest.raises(Unavailable):
            await download()
        assert sent.tell()
        assert not zipfile.is_zipfile(sent)
        patch.setattr(bodies, "load_many", has_lost)
        with zipfile.ZipFile(io.BytesIO((await me.http.get("/v1/export/zip")).content)) as archive:
            assert archive.read("INCOMPLETE.txt").endswith(b"missing: 2.\n")


async def test_a_session_must_be_fresh_to_export(site, monkeypatch):
    me, now = await site.person(), time.time()
    secret, _ = await tokens.open_session(site.worker.engine, me.account, name="", client="::1")
    session = site.client(secret)
    assert (await session.get("/v1/export/zip")).is_success
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now + FRESH_SECONDS + 5)
        for path in ("/v1/export", "/v1/export/zip"):
            assert problem_of(await session.get(path)) == (403, "confirmation_required")

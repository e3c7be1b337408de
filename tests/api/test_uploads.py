import asyncio
import random

import pytest

from mailstore.engines.port import Level
from mailstore.schema.tables.writing import PARCELS
from mailstore.service.composing import uploads
from tests.support.api import problem_of
from tests.support.stores import embedded_only


async def upload(person, content=b"%PDF", name="a.pdf", **headers):
    headers = {"Content-Type": "application/pdf", **headers}
    return await person.http.post(
        "/v1/uploads", content=content, params={"name": name}, headers=headers
    )


async def attach(person, *uploaded):
    attachments = [{"upload_id": one.json()["id"]} for one in uploaded]
    return await person.http.post("/v1/drafts", json={"attachments": attachments})


@pytest.mark.parametrize("size", [0, 5, 2_500_000])
async def test_upload_becomes_an_attachment_with_the_same_bytes(me, size):
    content = random.Random(size).randbytes(size)
    uploaded = await upload(me, content, "Büro\r\nplan.pdf")
    assert uploaded.status_code == 201
    [file] = (await attach(me, uploaded)).json()["attachments"]
    assert (file["name"], file["content_type"]) == ("Büro plan.pdf", "application/pdf")
    path = f"/v1/messages/{file['source_id']}/attachments/{file['attachment_id']}"
    assert (await me.http.get(path)).content == content


async def test_upload_belongs_to_its_account(site, me):
    assert problem_of(await attach(await site.person(), await upload(me))) == (404, "not_found")


async def test_repeated_upload_happens_once(me):
    key = {"Idempotency-Key": "k"}
    assert (await upload(me, **key)).json() == (await upload(me, **key)).json()
    assert problem_of(await upload(me, b"other", **key)) == (409, "conflict")


@pytest.mark.slow
async def test_upload_expires_while_its_draft_keeps_the_file(me, engine, monkeypatch):
    monkeypatch.setattr(uploads, "LIFETIME", 4)
    uploaded = await upload(me)
    draft = (await attach(me, uploaded)).json()
    await asyncio.sleep(5)
    assert problem_of(await attach(me, uploaded)) == (404, "not_found")
    assert await engine.slice(PARCELS, uploaded.json()["id"], level=Level.QUORUM) == []
    assert (await me.get(f"/v1/drafts/{draft['id']}"))["attachments"][0]["size"] == 4


async def test_uploads_cannot_fill_the_store(site, me, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_WAITING_BYTES", 8)
    assert [(await upload(me)).status_code for _ in range(3)] == [201, 201, 413]
    assert problem_of(await upload(await site.person(quota=3))) == (507, "over_quota")


@pytest.mark.slow
@embedded_only
async def test_files_that_cannot_fit_in_a_message_are_refused(me):
    large = await upload(me, bytes(13 << 20))
    assert problem_of(await attach(me, large, large, large)) == (413, "too_large")
    assert problem_of(await upload(me, bytes((50 << 20) + 1))) == (413, "too_large")

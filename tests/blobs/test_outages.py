"""An object store that is away, or is the wrong one."""

import asyncio
import os
import shutil
from dataclasses import replace

import pytest

from mailstore.engines.buckets import bucket as buckets
from mailstore.engines.buckets import s3
from mailstore.engines.buckets.url import parse_url
from mailstore.engines.connect import open_engine
from mailstore.errors import BlobsUnavailable, Conflict, InvalidRequest
from mailstore.mail.storage.blobs import attachment
from mailstore.mail.storage.worker import Worker
from mailstore.server.settings import MailSettings
from tests.support.api import letter, problem_of
from tests.support.blobs import (
    KEY_ID,
    SECRET_KEY,
    destroy,
    embedded_store,
    file_of,
    raw_of,
    sweep,
    with_files,
)
from tests.support.imap import Client, literal
from tests.support.post import lmtp
from tests.support.proxy import Proxy
from tests.support.servers import eventually, free_port

RAW = with_files(file_of(300_000), text="The walrus is here.")


@embedded_store
@pytest.mark.parametrize("trouble", ["refuses", "hangs"])
async def test_only_large_mail_waits_for_an_object_store_that_is_away(
    site_with, moto_bucket, trouble, monkeypatch, caplog
):
    proxy = Proxy("127.0.0.1", int(moto_bucket.endpoint.rpartition(":")[2]))
    await proxy.start()
    bucket = replace(moto_bucket, endpoint=f"http://127.0.0.1:{proxy.port}")
    imap, port = free_port(), free_port()
    listeners = {"imap": f"127.0.0.1:{imap}", "mail": MailSettings(lmtp=f"127.0.0.1:{port}")}
    async with site_with(bucket, **listeners) as site, lmtp(port) as post:
        me, app = await site.person(), await Client.connect(imap)
        message, address = await me.add(RAW), me.account.address
        await me.add(with_files(file_of(20_000)), folder="sent")
        await app.ok(f'LOGIN {address} "{me.token}"')
        await app.ok("SELECT INBOX")

        with monkeypatch.context() as patch:
            patch.setattr(buckets, "PATIENCE", 0.1)
            patch.setattr(buckets, "PATIENCE_WHEN_AWAY", 0.1)
            patch.setattr(buckets, "REST", 0.2)
            proxy.freeze() if trouble == "hangs" else await proxy.stop()
            assert await post.deliver(RAW, address) == [451]
            refused = await me.http.post("/v1/messages", content=RAW)
            assert problem_of(refused) == (503, "unavailable")
            assert (await me.http.get(f"/v1/messages/{message['id']}/raw")).status_code == 503
            for command in (["APPEND INBOX ", literal(RAW)], ["FETCH 1 BODY.PEEK[2]"]):
                assert (await app.send(*command)).status.startswith("NO [UNAVAILABLE]")

            assert await post.deliver(letter("Small", body="A walrus."), address) == [250]
            assert await app.ok("FETCH 1 (ENVELOPE BODYSTRUCTURE)")
            assert len(await me.walk(in_="inbox")) == 2
            for words, total in (("walrus", 2), ("filename:0.bin", 2)):
                assert (await me.get("/v1/messages", q=words))["total"] == total
            assert (await me.get("/v1/addresses", prefix="me"))["items"]
            assert (await site.client().get("/readyz")).is_success
            for days in (0, 30):
                await sweep(site, me, days_ahead=days)

        await proxy.stop()
        await proxy.start()

        async def is_delivered():
            return await post.deliver(RAW, address) == [250]

        await eventually(is_delivered)
        assert await raw_of(me, message) == RAW
        await app.close()
    await proxy.stop()
    assert not any(key in caplog.text + refused.text for key in (KEY_ID, SECRET_KEY))


@embedded_store
async def test_an_empty_directory_is_neither_written_nor_believed(site_with, directory_bucket):
    async with site_with(directory_bucket) as site:
        me, place = await site.person(), directory_bucket.path
        message, doomed = await me.add(RAW), await me.add(with_files(file_of(20_000, seed=1)))
        await destroy(me, doomed)
        disk = place.rename(place.with_name("unmounted"))
        place.mkdir()
        await attachment.attach(Worker(site.worker.engine), directory_bucket.url)  # as at a start
        for answer in (
            await me.http.get(f"/v1/messages/{message['id']}/raw"),
            await me.http.post("/v1/messages", content=RAW),
        ):
            assert problem_of(answer) == (503, "unavailable")
            assert "the wrong one or is empty" in answer.text
        with pytest.raises(BlobsUnavailable):
            await sweep(site, me)
        place.rmdir()  # which it must be empty for
        disk.rename(place)
        await sweep(site, me)
        assert await raw_of(me, message) == RAW
        assert len(directory_bucket.sizes()) == 1


@embedded_store
async def test_a_new_url_is_taken_only_with_the_marker(site_with, directory_bucket, tmp_path):
    async with site_with(directory_bucket) as site:
        me, moved = await site.person(), tmp_path / "moved"
        message = await me.add(RAW)
        with pytest.raises(BlobsUnavailable, match=f"parts are in {directory_bucket.url}"):
            await attachment.attach(site.worker, moved.as_uri())
        await asyncio.to_thread(shutil.move, directory_bucket.path, moved)
        await attachment.attach(site.worker, moved.as_uri())
        assert await raw_of(me, message) == RAW


async def test_a_bucket_serves_one_store(any_bucket, tmp_path):
    first, second = [Worker(await open_engine(str(tmp_path / name))) for name in "ab"]
    await attachment.attach(first, any_bucket.url)
    with pytest.raises(Conflict, match="belongs to another store"):
        await attachment.attach(second, any_bucket.url)
    assert await attachment.current(second) is None
    await asyncio.gather(first.close(), second.close())


@embedded_store
async def test_a_bucket_that_does_not_exist_is_named(own_engine, moto_bucket):
    with pytest.raises(BlobsUnavailable, match=r"s3://mistyped.* no such bucket"):
        await attachment.attach(Worker(own_engine), replace(moto_bucket, name="mistyped").url)


@embedded_store
async def test_without_keys_no_client_is_made(own_engine, moto_bucket, monkeypatch):
    monkeypatch.setattr(s3, "S3Store", lambda *_, **__: pytest.fail("it would look for keys"))
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    with pytest.raises(BlobsUnavailable, match="set AWS_ACCESS_KEY_ID"):
        await attachment.attach(Worker(own_engine), moto_bucket.url)


@pytest.mark.parametrize(
    "url",
    [
        "/srv/blobs",
        "file://blobs",
        "s3://",
        "s3://id:hunter2@bucket",
        "s3://bucket/../other",
        "s3://bucket?secret_access_key=hunter2",
        "s3://bucket?endpoint=http://id:hunter2@127.0.0.1",
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(url):
    with pytest.raises(InvalidRequest) as refusal:
        parse_url(url)
    assert "hunter2" not in str(refusal.value)


def test_an_endpoint_from_the_environment_is_remembered(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:8333")
    monkeypatch.setenv("AWS_REGION", "here")
    assert (
        str(parse_url("s3://mail/a/")) == "s3://mail/a?endpoint=http://127.0.0.1:8333&region=here"
    )

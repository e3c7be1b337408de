"""Object stores for tests, and mail that is large enough for one."""

import base64
import logging
import random
import secrets
from dataclasses import dataclass
from pathlib import Path
from time import time
from types import SimpleNamespace

import httpx
import pytest

from mailstore.admin import collecting
from mailstore.schema.tables.blobs import BLOB_TABLES, BLOB_TERMS, OBJECT_STORE
from tests.support.api import letter

KEY_ID, SECRET_KEY = "the-key-id", "the-secret-key"


def file_of(size, seed=0):
    return random.Random(seed).randbytes(size)


def with_files(*files, subject="Files", text="See these.", width=76, ending=b"\r\n"):
    parts = [b"Content-Type: text/plain\r\n\r\n" + text.encode()]
    for number, file in enumerate(files):
        encoded = base64.b64encode(file)
        parts.append(
            b"Content-Type: application/octet-stream\r\nContent-Transfer-Encoding: base64\r\n"
            b"Content-Disposition: attachment; filename=%d.bin\r\n\r\n"
            % number
            + b"\r\n".join(encoded[at : at + width] for at in range(0, len(encoded), width))
        )
    body = b"".join(b"--cut\r\n%b\r\n" % part for part in parts) + b"--cut--"
    raw = letter(subject, body=body.decode(), Content_Type="multipart/mixed; boundary=cut")
    return raw.replace(b"\r\n", ending)


@dataclass
class InDirectory:
    path: Path

    @property
    def url(self):
        return self.path.as_uri()

    def sizes(self):
        """Of the blobs, by key."""
        files = [path for path in self.path.glob("blobs/**/*") if path.is_file()]
        return {str(path.relative_to(self.path)): path.stat().st_size for path in files}


@dataclass
class InMoto:
    endpoint: str
    name: str

    @property
    def url(self):
        return f"s3://{self.name}/mail?endpoint={self.endpoint}"

    def sizes(self):
        from obstore.store import S3Store

        options = {"allow_http": True}
        store = S3Store(self.name, prefix="mail", endpoint=self.endpoint, client_options=options)
        return {each["path"]: each["size"] for each in store.list("blobs").collect()}


@pytest.fixture(scope="session")
def moto_endpoint():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def s3_keys(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)


@pytest.fixture
def directory_bucket(tmp_path):
    return InDirectory(tmp_path / "blobs")


@pytest.fixture
def moto_bucket(moto_endpoint, s3_keys):
    name = f"bucket-{secrets.token_hex(4)}"
    httpx.put(f"{moto_endpoint}/{name}", trust_env=False, timeout=60).raise_for_status()
    return InMoto(moto_endpoint, name)


@pytest.fixture(params=["directory", "moto"])
def any_bucket(request):
    return request.getfixturevalue(f"{request.param}_bucket")


# For what the store's engine has no part in.
embedded_store = pytest.mark.parametrize("own_store_url", ["sqlite"], indirect=True)


async def raw_of(person, message):
    answer = await person.http.get(f"/v1/messages/{message['id']}/raw")
    assert answer.status_code == 200, answer.text
    return answer.content


async def destroy(person, message):
    await person.post("/v1/batch", {"ids": [message["id"]], "destroy": True})


async def sweep(site, *people, days_ahead=0):
    """Runs the collector, by a clock that is so far ahead."""
    await site.worker.settle()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(collecting, "time", SimpleNamespace(time=lambda: time() + days_ahead * 86400))
        for person in people:
            await collecting.collect(site.worker, person.account.id)


async def rows_about_blobs(engine):
    tables = [table for table in BLOB_TABLES if table not in (OBJECT_STORE, BLOB_TERMS)]
    return [(table.name, row) for table in tables async for row in engine.dump(table)]

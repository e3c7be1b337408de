"""Object stores for tests, and mail that is large enough for one."""

import base64
import logging
import random
import secrets
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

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

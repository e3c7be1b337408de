"""valkeys://, with a real server behind a proxy that speaks TLS."""

import asyncio
import ssl
from contextlib import asynccontextmanager, suppress

import pytest
import trustme

from mailstore.cache.shared import Shared
from mailstore.errors import InvalidRequest
from tests.support.post import until
from tests.support.proxy import Proxy

pytestmark = pytest.mark.slow


@asynccontextmanager
async def cache_certified_as(name, valkey, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert(name).configure_cert(context)
    proxy = Proxy("127.0.0.1", int(valkey.url.rpartition(":")[2]), context)
    await proxy.start()
    shared = Shared(f"valkeys://127.0.0.1:{proxy.port}?ssl_ca_certs={tmp_path}/ca.pem")
    running = asyncio.create_task(shared.run(print))
    try:
        yield shared
    finally:
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running
        await proxy.stop()


async def test_certificate_of_another_host_gets_no_mail(valkey, tmp_path, caplog):
    async with cache_certified_as("elsewhere.example", valkey, tmp_path) as shared:
        shared.put("key", b"Private")
        await until(lambda: "cache failed" in caplog.text or valkey.client.dbsize())
    assert valkey.client.dbsize() == 0


async def test_authorities_are_loaded_once_and_not_for_each_connection(valkey, tmp_path):
    async with cache_certified_as("127.0.0.1", valkey, tmp_path) as shared:
        (tmp_path / "ca.pem").unlink()

        def is_stored():
            shared.put("key", b"Private")
            return valkey.client.dbsize()

        await until(is_stored)


def test_missing_authority_is_refused_before_starting(tmp_path):
    with pytest.raises(InvalidRequest, match="TLS files: No such file"):
        Shared(f"valkeys://127.0.0.1:1?ssl_ca_certs={tmp_path}/missing.pem")

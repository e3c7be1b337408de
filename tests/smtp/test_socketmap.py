import asyncio
from contextlib import asynccontextmanager

import pytest

from mailstore.accounts import forwards, hosting, lifecycle
from mailstore.errors import InvalidRequest
from mailstore.server.settings import MailSettings
from tests.support.accounts import fresh_domain
from tests.support.api import running_site
from tests.support.faults import FaultyEngine
from tests.support.servers import free_port
from tests.support.stores import embedded_only

FOUND, NOT_FOUND = "OK mailstore", "NOTFOUND "


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
async def site(engine, port):
    post = MailSettings(socketmap=f"127.0.0.1:{port}?from=127.0.0.1")
    async with running_site(FaultyEngine(engine), mail=post) as site:
        yield site


@asynccontextmanager
async def connected(port, source="127.0.0.1"):
    reader, writer = await asyncio.open_connection("127.0.0.1", port, local_addr=(source, 0))
    try:
        yield reader, writer
    finally:
        writer.transport.abort()


async def reply(reader):
    length = int((await reader.readuntil(b":"))[:-1])
    return (await reader.readexactly(length + 1)).decode().removesuffix(",")


async def ask(port, *requests):
    """All are sent before any is answered."""
    encoded = [request.encode(errors="surrogateescape") for request in requests]
    async with connected(port) as (reader, writer):
        writer.write(b"".join(b"%d:%b," % (len(each), each) for each in encoded))
        return [await reply(reader) for _ in requests]


async def test_it_knows_every_domain_and_recipient_that_lmtp_would_take(site, engine, port):
    domain, twin = f"bücher.{fresh_domain()}", fresh_domain()
    ann = await site.person(f"ann@{domain}")
    await hosting.add(engine, twin, alias_of=domain)
    await forwards.set_group(engine, f"all@{domain}", ["out@x.test"])
    spellings = [domain, domain.encode("idna").decode().upper(), twin]
    known = [f"domains {each}" for each in spellings]
    known += [f"recipients {local}@{each}" for local in ("Ann+x", "all") for each in spellings]
    assert set(await ask(port, *known)) == {FOUND}
    unknown = [f"domains sub.{domain}", "domains [::1]", "domains \udcff", "domains"]
    unknown += [f"recipients bob@{domain}", "recipients ann", "recipients \udcff@\udcff"]
    assert set(await ask(port, *unknown)) == {NOT_FOUND}
    await lifecycle.add_alias(engine, ann.account.id, f"@{domain}")
    # Postfix asks for `@domain` after a miss, and would take that as leave for any address.
    assert await ask(port, f"recipients bob@{domain}", f"recipients @{domain}") == [
        FOUND,
        NOT_FOUND,
    ]


@embedded_only
async def test_nothing_bounces_while_the_store_is_empty_or_away(site, port):
    requests = ("domains example.com", "recipients ann@example.com")
    assert {each[:5] for each in await ask(port, *requests)} == {"TEMP "}
    await site.person("ann@example.com")
    site.worker.engine.fail(0, times=10**9)
    away = await ask(port, *requests)
    site.worker.engine.reset()
    assert {each[:5] for each in away} == {"TEMP "}
    assert await ask(port, *requests) == [FOUND, FOUND]


@embedded_only
@pytest.mark.parametrize("sent", [b"GET /", b"3:abcd", b"1234567:", b"9:aliases a,"])
async def test_what_is_no_request_for_a_map_is_refused(site, port, sent):
    async with connected(port) as (reader, writer):
        writer.write(sent)
        assert (await reply(reader)).startswith("PERM ")


@embedded_only
async def test_only_the_named_clients_may_ask(site, port):
    async with connected(port, source="127.0.0.5") as (reader, _):
        assert await reader.read() == b""


def test_it_cannot_share_the_port_of_lmtp(port):
    with pytest.raises(InvalidRequest, match="--socketmap cannot listen"):
        MailSettings(lmtp=f"127.0.0.1:{port}", socketmap=f"127.0.0.1:{port}").check()

import asyncio
import random

import pytest

from mailstore.accounts import lifecycle
from mailstore.engines.connect import open_engine
from mailstore.errors import InvalidRequest
from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.server.settings import MailSettings
from tests.support.accounts import fresh_address, fresh_domain
from tests.support.api import letter, new_account, running_site
from tests.support.faults import FaultyEngine
from tests.support.post import Lmtp, lmtp
from tests.support.servers import free_port
from tests.support.stores import embedded_only


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
async def site(engine, port):
    post = MailSettings(lmtp=f"127.0.0.1:{port}")
    async with running_site(FaultyEngine(engine), mail=post) as site:
        yield site


@pytest.fixture
async def mx(site, port):
    async with lmtp(port) as client:
        yield client


async def raws(person):
    paths = [f"/v1/messages/{message['id']}/raw" for message in await person.walk()]
    return [(await person.http.get(path)).content for path in paths]


@pytest.mark.parametrize(
    "body", ["Hi.", ".\r\n..\r\n.x", "x" * 700_000, "bare\n.\nline\r.\rends\0"], ids=len
)
async def test_message_is_stored_as_it_came_below_a_trace(me, mx, body):
    raw, address = letter(body=body), me.account.address
    assert await mx.deliver(raw, address, sender="") == [250]
    assert await raws(me) == [f"Return-Path: <>\r\nDelivered-To: {address}\r\n".encode() + raw]


async def test_message_is_the_same_however_the_network_cuts_it(me, mx):
    await mx.begin(me.account.address)
    assert await mx.command("DATA") == 354
    for byte in b"..a\r\n\r\r\n..\r\n..\r\r\n.\r\n":
        mx.writer.write(bytes([byte]))
        await asyncio.sleep(0.002)
    assert await mx.reply() == 250
    assert await raws(me) == [b".a\r\n\r\r\n.\r\n.\r\r\n"]


async def test_commands_may_follow_the_message_unasked(me, mx):
    await mx.begin(me.account.address)
    await mx.command("DATA")
    mx.writer.write(b".\r\nNOOP\r\nQUIT\r\n")
    assert [await mx.reply() for _ in range(3)] == [250, 250, 221]
    assert len(await me.walk()) == 1


async def test_unknown_recipient_is_refused_at_once(me, mx):
    assert await mx.begin(fresh_address(), "nobody", "\udcff@x.test") == [550, 550, 550]
    assert await mx.command("DATA") == 503


async def test_store_without_accounts_bounces_nothing(own_store_url, port):
    engine = await open_engine(own_store_url)
    post = MailSettings(lmtp=f"127.0.0.1:{port}")
    async with running_site(engine, mail=post), lmtp(port) as mx:
        assert await mx.begin(fresh_address()) == [451]
        account, _ = await new_account(engine)
        for _ in range(2):
            assert await mx.command(f"RCPT TO:<{fresh_address()}>") == 550
        await lifecycle.end(engine, account.id)
        assert await mx.command(f"RCPT TO:<{fresh_address()}>") == 451
    await engine.close()


@embedded_only
async def test_only_the_named_clients_may_deliver(engine, port):
    post = MailSettings(lmtp=f"127.0.0.1:{port}?from=127.0.0.5,127.0.1.0/24")
    async with running_site(engine, mail=post) as site:
        me = await site.person()
        for source, code in {"127.0.0.1": 451, "127.0.0.5": 250, "127.0.1.9": 250}.items():
            mx = Lmtp(*await asyncio.open_connection("127.0.0.1", port, local_addr=(source, 0)))
            assert (await mx.reply(), await mx.command("LHLO mx.test")) == (220, 250)
            assert await mx.begin(me.account.address) == [code]
            mx.writer.transport.abort()


@pytest.mark.parametrize("clients", ["", "postfix", "10.0.0.1,", "::1"])
def test_mistyped_clients_are_refused_before_starting(port, clients):
    with pytest.raises(InvalidRequest, match="from="):
        MailSettings(lmtp=f"127.0.0.1:{port}?from={clients}").check()


async def test_one_account_gets_one_copy_by_any_of_its_addresses(me, mx, engine):
    address, domain = me.account.address, fresh_domain()
    await lifecycle.add_alias(engine, me.account.id, f"@{domain}")
    await lifecycle.update(engine, me.account.id, suspended=True)
    spellings = [address.upper(), address.replace("@", "+list@"), f"δοκιμή@{domain}"]
    assert await mx.deliver(letter(), *spellings) == [250, 250, 250]
    assert await mx.deliver(letter(), address, sender="other@x.test") == [250]
    await lifecycle.update(engine, me.account.id, suspended=False)
    assert len(await me.walk()) == 1


async def test_full_mailbox_defers_only_its_own_mail_until_there_is_room(site, me, mx):
    full = await site.person(quota=250)
    addresses = full.account.address, me.account.address
    assert await mx.deliver(letter("One"), *addresses) == [250, 250]
    assert await mx.deliver(letter("Two"), *addresses) == [452, 250]
    await full.delete(f"/v1/messages/{(await full.walk())[0]['id']}")
    assert await mx.deliver(letter("Two"), full.account.address) == [250]
    assert [message["subject"] for message in await full.walk()] == ["Two"]


async def test_full_mailbox_is_deferred_before_the_message_is_sent(site, mx):
    me = await site.person(quota=100_000)
    address = me.account.address
    assert await mx.command("MAIL FROM:<> SIZE=100001") == 250
    assert await mx.command(f"RCPT TO:<{address}>") == 452
    await mx.command("RSET")
    assert await mx.deliver(letter(body="x" * 99_500), address) == [250]
    assert await mx.begin(address) == [452]
    [large] = [each for each in await me.walk() if each["subject"] == "Hello"]  # not the warning
    await me.delete(f"/v1/messages/{large['id']}")
    assert await mx.command(f"RCPT TO:<{address}>") == 250


@embedded_only
@pytest.mark.parametrize(
    ("field", "yes", "no"),
    [
        ("x_spam_flag", " yes", "NO"),
        ("X_Spam", "Yes", "Yesterday"),
        ("X_Spam_Status", "Yes, score=9.1", "No, score=0.1 tests=BAYES_00 autolearn=yes"),
    ],
)
async def test_flagged_mail_goes_to_spam(me, mx, field, yes, no):
    await mx.deliver(letter("Spam", **{field: yes}), me.account.address)
    await mx.deliver(letter("Ham", body="X-Spam-Flag: YES", **{field: no}), me.account.address)
    assert [message["subject"] for message in await me.walk(in_="spam")] == ["Spam"]
    assert [message["subject"] for message in await me.walk(in_="inbox")] == ["Ham"]


async def test_mail_server_keeps_the_mail_while_the_store_is_away(site, me, mx):
    address = me.account.address
    assert await mx.begin(address, address) == [250, 250]
    site.worker.engine.fail(0, times=10**9)
    assert await mx.command(f"RCPT TO:<{address}>") == 451
    assert await mx.data(letter(), 2) == [451, 451]
    site.worker.engine.reset()
    assert await mx.deliver(letter(), address) == [250]


@pytest.mark.slow
@pytest.mark.parametrize("after", [False, True])
async def test_fault_at_any_call_neither_loses_nor_doubles_the_mail(site, me, mx, after):
    store, calls = site.worker.engine, 20
    for call in range(calls):
        raw = letter(f"Fault {call}")
        await mx.begin(me.account.address)
        store.fail(call, after=after, times=3)
        [reply] = await mx.data(raw, 1)
        store.reset()
        assert reply in (250, 451)
        if reply == 451:
            assert await mx.deliver(raw, me.account.address) == [250]
    assert len(set(await raws(me))) == len(await me.walk()) == calls


@pytest.mark.slow
@embedded_only
async def test_largest_message_goes_in_and_out_and_one_byte_more_is_refused(me, mx):
    line = random.Random(1).randbytes(38).hex() + "\r\n"
    raw = letter(body=line * (MAX_MESSAGE_BYTES // 78))[: MAX_MESSAGE_BYTES - 2] + b"\r\n"
    address = me.account.address
    assert await mx.deliver(b"X" + raw, address, address) == [552, 552]
    assert await mx.deliver(raw, address) == [250]
    is_the_same = await raws(me) == [raw]
    assert is_the_same


async def test_port_that_is_taken_or_mistyped_is_refused_before_starting(site, port):
    for address in (f"127.0.0.1:{port}", "127.0.0.1", "127.0.0.1:99999"):
        with pytest.raises(InvalidRequest, match=address):
            MailSettings(lmtp=address).check()

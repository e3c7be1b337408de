from email import message_from_bytes

import pytest

from mailstore.accounts import lifecycle, tokens
from mailstore.accounts.model import Scope
from tests.submission.apps import GRACE, raws, signed_in
from tests.support.accounts import hosted_address
from tests.support.api import letter
from tests.support.dialogues import stuffed
from tests.support.stores import embedded_only

DATE = "Tue, 1 Dec 2026 10:00:00 +0000"


async def test_complete_message_goes_out_as_it_came(site, me, app, relay):
    neighbour = await site.person()
    raw = app.letter(Date=DATE, Message_ID="<1@app.test>", Cc=neighbour.account.address)
    await me.finished(await app.send(raw, GRACE, neighbour.account.address))
    [out], [copy] = relay.received, await me.walk(in_="sent")
    assert (out.mail_from, out.rcpt_tos, out.content) == (app.address, [GRACE], raw)
    assert (await raws(neighbour, "inbox"))[0].endswith(raw)
    assert await raws(me, "sent") == [raw]
    assert (copy["seen"], copy["delivery"]["status"], copy["delivery"]["sent"]) == (True, "sent", 2)


@embedded_only
@pytest.mark.parametrize("bcc", [{}, {"BCC": "Bo\r\n\t<bo@x.test>"}])
async def test_blind_recipients_are_only_in_the_senders_copy(me, app, relay, bcc):
    await me.finished(await app.send(app.letter(**bcc), GRACE, "bo@x.test", "cy@x.test"))
    assert relay.recipients == ["bo@x.test", "cy@x.test", GRACE]
    assert b"x.test" not in relay.received[0].content
    [copy] = await me.walk(in_="sent")
    blind = (await me.get(f"/v1/messages/{copy['id']}"))["bcc"]
    assert [one["email"] for one in blind] == ["bo@x.test", "cy@x.test"]


@embedded_only
async def test_missing_date_and_message_id_are_added(me, app, relay):
    await me.finished(await app.send(app.letter(Date="")))
    out = message_from_bytes(relay.received[0].content)
    [date], [id] = out.get_all("Date"), out.get_all("Message-ID")
    assert date.endswith("+0000")
    assert id.endswith("@example.com>")
    assert await raws(me, "sent") == [relay.received[0].content]


@embedded_only
async def test_no_header_can_name_another_as_its_sender(me, app):
    own, boss = app.address, "boss@example.com"
    headers = [
        f"From: {boss}",
        f"From: {own}, {boss}",
        f"From: {own}\r\nFrom: {boss}",
        f"From: {own}\r\nfrom : {boss}",
        f"From: {own}\r\nX: y\rFrom: {boss}",
        f"From: {own}\r\nX: y\nFrom: {boss}",
        f"From: {own}\r\nstray line\r\nFrom: {boss}",
        f" From: {boss}\r\nFrom: {own}",
        f"From: {own},\r\n {boss}",
        f"From: {boss} <{own}>",
        f"From: <{own}> <{boss}>",
        f"From: <{own}> {boss}",
        f"From: {own} (<{boss}>)",
        f"From: {own}@evil.test",
        f"From: <@{boss}:{own}>",
        f"From: {boss}:{own};",
        f'From: "{own}"@evil.test',
        f"From: {boss}\0<{own}>",
        f"From: {own}\r\nSender: {boss}",
        f"From: {own}\r\nResent-From: {own}\r\nResent-From: {boss}",
        f"From: {own}\r\nResent-Sender: {boss}",
        f"From: {boss}\r\nSender: {own}",
        "From:",
        "Subject: No author",
    ]
    for header in headers:
        reply = await app.offer(f"{header}\r\n\r\nHi.\r\n".encode())
        assert reply[:9] in ("550 5.7.1", "554 5.6.0"), header
    assert await me.walk(in_="sent") == []


@embedded_only
async def test_header_has_its_limits(app):
    for fields in (b"X: y\r\n" * 1000, b"X: y" + b"\r\n y" * 70_000 + b"\r\n"):
        assert (await app.offer(fields + app.letter())).startswith("552 5.3.4 A header may have")


@embedded_only
async def test_own_addresses_may_be_written_in_any_usual_way(me, ports, engine):
    own, alias = me.account.address, await hosted_address(engine, "δοκιμή")
    await lifecycle.add_alias(engine, me.account.id, alias)
    forms = [f'"Lovelace, A. \\"Ada\\"" <{own}>', f"{own} (Ada)", f"{own} <{own}>", f"<{own}>"]
    forms += [f"=?utf-8?q?Ad=C3=A1?=\r\n <{own.upper()}>", f"Adá J. (work) <{alias}>, {own}"]
    async with signed_in(ports.submission, me) as app:
        for form in forms:
            await app.send(app.letter(sender=form), sender=alias)
    assert len(await me.walk(in_="sent")) == len(forms)


@embedded_only
async def test_receipt_goes_out_with_no_sender(me, app, relay):
    await me.finished(await app.send(app.letter(), sender=""))
    assert relay.received[0].mail_from == "<>"


@embedded_only
@pytest.mark.parametrize("end", [b"\n.\n", b"\n.\r\n", b"\r.\r", b"\r.\r\n", b"\r\n.\n"])
async def test_bare_line_ends_smuggle_no_second_message(me, app, relay, end):
    second = f"MAIL FROM:<{app.address}>\r\nRCPT TO:<x@y.test>\r\nDATA\r\n".encode() + app.letter()
    await app.begin()
    app.client.writer.write(app.letter()[:-2] + end + second + b".\r\n")
    await me.finished((await app.client.line()).split()[-1])
    await app.client.says("C: QUIT\nS: 221 …")
    [out] = relay.received
    assert out.content.endswith(second)
    assert out.content.count(b"\r") == out.content.count(b"\n") == out.content.count(b"\r\n")


@embedded_only
async def test_eight_bit_text_needs_no_declaration_and_no_smtputf8(me, app, relay):
    await me.finished(await app.send(app.letter(body="Grüße\r\n" * 30_000)))
    [out] = relay.received
    assert out.content.endswith("Grüße\r\n".encode() * 30_000 + b"\r\n")
    assert ("BODY=8BITMIME" in out.mail_options, out.smtp_utf8) == (True, False)


async def test_retry_is_sent_once_but_another_envelope_is_no_retry(me, app, relay):
    raw = app.letter(Message_ID="<1@app.test>", Date=DATE)
    first = await app.send(raw)
    assert await app.send(raw) == await app.send(raw.replace(b"10:00", b"10:05")) == first
    await me.finished(first)
    await me.finished(await app.send(raw, "bo@x.test"))
    assert relay.recipients == ["bo@x.test", GRACE]


@embedded_only
async def test_same_alarm_without_date_or_id_is_sent_each_time(me, app, relay):
    for _ in range(2):
        await me.finished(await app.send(app.letter("Disk full")))
    assert relay.recipients == [GRACE, GRACE]


@embedded_only
@pytest.mark.parametrize("after", [False, True])
async def test_fault_at_any_call_neither_loses_nor_doubles_the_mail(site, ports, after):
    store = site.worker.engine
    for call in range(0, 18, 2):
        async with signed_in(ports.submission, me := await site.person()) as app:
            await app.begin(app.address)
            store.fail(call, after=after, times=3)
            app.client.writer.write(stuffed(raw := app.letter(Message_ID="<1@app.test>")))
            reply = await app.client.line()
            store.reset()
            assert reply[:3] in ("250", "451")
            await app.send(raw, app.address)
        assert len(await me.walk(in_="sent")) == 1


@embedded_only
async def test_daily_limit_is_shared_with_rest_and_spares_a_retry(me, app):
    four = [f"{n}@x.test" for n in range(4)]
    for _ in range(7):
        await me.post("/v1/send", {"to": [{"email": email} for email in four]})
    task = await app.send(raw := app.letter(Date=DATE), *four[:2])
    assert (await app.offer(app.letter())).startswith("451 4.7.1 An account may send to at most 30")
    assert await app.send(raw, *four[:2]) == task


@embedded_only
async def test_full_mailbox_sends_nothing(site, ports):
    async with signed_in(ports.submission, await site.person(quota=50)) as app:
        assert (await app.offer(app.letter())).startswith("552 5.2.2 The mailbox is full")


async def test_reply_marks_just_the_message_that_it_answers(me, app, ports, engine):
    async def answered():
        return {one["preview"] for one in await me.walk(in_="inbox") if one["answered"]}

    await me.add(letter("Plan", Message_ID="<a@x>", body="a"))
    await me.add(letter("Re: Plan", Message_ID="<b@x>", In_Reply_To="<a@x>", body="b"))
    reply = {"In_Reply_To": "<b@x>", "References": "<a@x> <b@x>"}
    only_sends, _ = await tokens.issue(engine, me.account, scopes=[Scope.SEND])
    async with signed_in(ports.submission, me, only_sends) as script:
        await script.send(app.letter("Re: Plan", **reply))
    await app.send(app.letter("Fwd: Plan", **reply))
    assert await answered() == set()
    await app.send(app.letter("Re: Plan", **reply))
    assert await answered() == {"b"}

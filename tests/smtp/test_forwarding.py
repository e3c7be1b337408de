"""Groups and forwards, from LMTP and REST to the mailboxes here and the relay."""

import logging
import re
import time
from dataclasses import dataclass
from email import message_from_bytes

import pytest

from mailstore.accounts import forwards, lifecycle
from mailstore.admin.checking.checker import check
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.server.settings import MailSettings
from mailstore.service.delivery import journal, srs
from mailstore.service.outgoing import attempts, queue
from tests.support.accounts import fresh_domain
from tests.support.api import Site, letter, running_site
from tests.support.faults import FaultyEngine
from tests.support.post import Lmtp, Relay, lmtp, until
from tests.support.servers import eventually, free_port
from tests.support.stores import embedded_only

GRACE = "grace@elsewhere.test"
OUTSIDE = "out@x.test"


@dataclass
class Host:
    """One fresh domain, with the mail server's two ends."""

    site: Site
    mx: Lmtp
    relay: Relay
    domain: str
    forwarders: list

    @property
    def engine(self):
        return self.site.worker.engine

    def at(self, name):
        return name if "@" in name else f"{name}@{self.domain}"

    async def person(self, name, *, to=(), keeps_copy=True, **settings):
        person = await self.site.person(self.at(name), **settings)
        await forwards.set_forward(
            self.engine, person.account.id, map(self.at, to), keeps_copy=keeps_copy
        )
        self.forwarders.append(person.account)
        return person

    async def group(self, name, *members):
        group = await forwards.set_group(self.engine, self.at(name), map(self.at, members))
        self.forwarders.append(group)
        return group

    async def deliver(self, raw, *names, **envelope):
        assert set(await self.mx.deliver(raw, *map(self.at, names), **envelope)) == {250}

    async def settled(self):
        """Until nothing is queued. A hop that was missed by the look at the queues is a commit."""

        async def commits():
            stores = [AccountStore(self.site.worker, each.id) for each in self.forwarders]
            return [(await heads.current(store)).seq for store in stores]

        async def is_idle():
            before = await commits()
            waiting = [await queue.queued(self.engine, each.id) for each in self.forwarders]
            return not any(waiting) and before == await commits()

        await eventually(is_idle)


@pytest.fixture
async def host(engine):
    port = free_port()
    async with Relay().running() as relay:
        post = MailSettings(lmtp=f"127.0.0.1:{port}", relay=relay.url)
        async with running_site(FaultyEngine(engine), mail=post) as site, lmtp(port) as mx:
            host = Host(site, mx, relay, fresh_domain(), [])
            await site.person(host.at("postmaster"))
            yield host


async def subjects(person, **params):
    return sorted(message["subject"] for message in await person.walk(**params))


async def has(person, *wanted):
    async def is_so():
        return await subjects(person) == sorted(wanted)

    await eventually(is_so)


async def test_each_member_gets_one_copy_by_however_many_ways(host):
    ann, bob = await host.person("ann"), await host.person("bob")
    await host.group("sales", "ann", "bob", "all", OUTSIDE)
    everyone = await host.group("all", "sales", "ann+all", OUTSIDE, "other@x.test")
    for _ in range(2):  # as when a reply is lost
        await host.deliver(letter("Offer"), "all", "ann", "sales")
    await host.settled()
    assert (await subjects(ann), await subjects(bob)) == (["Offer"], ["Offer"])
    assert host.relay.recipients == ["other@x.test", OUTSIDE]
    store = AccountStore(host.site.worker, everyone.id)
    assert ((await heads.current(store)).usage, (await check(store)).differences) == (0, [])


@embedded_only
async def test_a_full_member_waits_for_room_and_holds_up_nobody(host):
    ann, full = await host.person("ann"), await host.person("full", quota=10)
    group = await host.group("team", "full", "ann", OUTSIDE)
    await host.deliver(letter("News", Message_ID="<1@x.test>"), "team")

    async def waits_for_one():
        [waiting] = await queue.queued(host.engine, group.id)
        return [(one.email, one.detail) for one in waiting.pending] == [
            (full.account.address, "Its mailbox is full.")
        ]

    await eventually(waits_for_one)
    await lifecycle.update(host.engine, full.account.id, quota=None)
    await host.settled()
    assert (await subjects(ann), await subjects(full)) == (["News"], ["News"])
    assert host.relay.recipients == [OUTSIDE]


@embedded_only
async def test_whoever_writes_to_a_group_hears_of_a_failure_but_not_of_its_members(host):
    ann = await host.person("ann")
    host.relay.refusals[OUTSIDE] = f"550 5.1.1 {OUTSIDE} is unknown"
    await host.group("team", "ann", OUTSIDE)
    await host.deliver(letter("News"), "team")
    [bounce] = await until(lambda: host.relay.received)
    assert (bounce.mail_from, bounce.rcpt_tos) == ("<>", [GRACE])
    report = message_from_bytes(bounce.content)
    assert report.get_content_type() == "multipart/report"
    assert report.get_payload(1).get_payload(1)["Final-Recipient"] == f"rfc822; {host.at('team')}"
    assert OUTSIDE.encode() not in bounce.content
    assert await subjects(ann) == ["News"]


@embedded_only
async def test_mail_sent_from_here_reaches_groups_and_forwards_under_its_own_sender(host):
    ann, bob = await host.person("ann"), await host.person("bob", to=["bob@x.test"])
    await host.group("team", "bob", OUTSIDE)
    await ann.post("/v1/send", {"to": [{"email": host.at("team")}], "subject": "Hi"})
    await host.settled()
    assert await subjects(bob) == ["Hi"]
    assert host.relay.recipients == ["bob@x.test", OUTSIDE]
    assert {one.mail_from for one in host.relay.received} == {ann.account.address}


@pytest.mark.parametrize("keeps_copy", [True, False])
async def test_a_forward_changes_only_the_envelope_and_adds_its_trace(host, keeps_copy):
    ann, raw = await host.person("ann", to=[OUTSIDE], keeps_copy=keeps_copy), letter(body=".\nx")
    await host.deliver(raw, "ann")
    await host.settled()
    [sent] = host.relay.received
    assert re.fullmatch(rf"SRS0=\w+=\w\w=elsewhere\.test=grace@{host.domain}", sent.mail_from)
    trace = f"Delivered-To: {ann.account.address}\r\n".encode()
    assert sent.content == trace + raw.replace(b".\nx", b".\r\nx")
    assert len(await ann.walk()) == keeps_copy


@embedded_only
@pytest.mark.parametrize(
    ("sender", "form", "back_to"),
    [
        (GRACE, "SRS0=", GRACE),
        ("SRS0=h=tt=a.test=ann@b.test", "SRS1=", "SRS0=h=tt=a.test=ann@b.test"),
        ("SRS1=k=b.test==h=tt=a.test=ann@c.test", "SRS1=", "SRS0=h=tt=a.test=ann@b.test"),
    ],
)
async def test_a_bounce_of_forwarded_mail_finds_its_way_back(host, sender, form, back_to):
    await host.person("ann", to=[OUTSIDE])
    await host.deliver(letter(), "ann", sender=sender)
    [sent] = await until(lambda: host.relay.received)
    assert sent.mail_from.startswith(form)
    host.relay.refusals[back_to] = "451 4.3.0 Later"
    assert await host.mx.deliver(letter("Bounce"), sent.mail_from.lower(), sender="") == [451]
    host.relay.refusals.clear()
    await host.deliver(letter("Bounce"), sent.mail_from.lower(), sender="")
    assert [(one.mail_from, one.rcpt_tos) for one in host.relay.received[1:]] == [("<>", [back_to])]


@embedded_only
async def test_forged_and_expired_bounces_are_refused_even_with_a_catch_all(host, monkeypatch):
    ann = await host.person("ann")
    await lifecycle.add_alias(host.engine, ann.account.id, f"@{host.domain}")
    genuine, then = await srs.rewrite(host.engine, GRACE, host.at("ann")), time.time() - 23 * 86400
    with monkeypatch.context() as patch:
        patch.setattr(srs, "_today", lambda: int(then) // 86400)
        expired = await srs.rewrite(host.engine, GRACE, host.at("ann"))
    forged = [genuine.replace("grace", "victim"), host.at("SRS0="), host.at("SRS1=a=b==\udcff")]
    assert await host.mx.begin(genuine, expired, *forged, sender="") == [250, 550, 550, 550, 550]


@embedded_only
@pytest.mark.parametrize("sender", ["", '"a b"@x.test', "nobody", f"{'a' * 240}@x.test"])
async def test_a_sender_that_cannot_be_rewritten_is_left_out(host, sender):
    await host.person("ann", to=[OUTSIDE])
    await host.deliver(letter(), "ann", sender=sender)
    assert (await until(lambda: host.relay.received))[0].mail_from == "<>"


@embedded_only
async def test_mail_that_comes_round_again_is_kept_and_goes_no_further(host):
    ann = await host.person("ann", to=[OUTSIDE], keeps_copy=False)
    await host.deliver(letter("Round"), "ann")
    [sent] = await until(lambda: host.relay.received)
    await host.deliver(b"Received: by x.test\r\n" + sent.content, "ann")
    await host.deliver(b"Received: by x.test\r\n" * 40 + letter("Far"), "ann")
    await host.settled()
    assert (await subjects(ann), len(host.relay.received)) == (["Far", "Round"], 1)


@embedded_only
async def test_a_circle_of_forwards_without_copies_loses_nothing(host):
    ann = await host.person("ann", to=["bob"], keeps_copy=False)
    bob = await host.person("bob", to=["ann"], keeps_copy=False)
    await host.deliver(letter("Both"), "ann", "bob")
    assert (await subjects(ann), await subjects(bob)) == (["Both"], ["Both"])


@pytest.mark.parametrize("keeps_copy", [True, False])
async def test_a_forward_that_fails_for_good_leaves_the_mail_and_a_notice(host, keeps_copy):
    ann = await host.person("ann", to=[OUTSIDE], keeps_copy=keeps_copy)
    host.relay.refusals[OUTSIDE] = "550 5.1.1 Unknown"
    await host.deliver(raw := letter("Bill"), "ann")
    await has(ann, "Bill", "Not forwarded: Bill")
    [kept] = [message for message in await ann.walk() if message["subject"] == "Bill"]
    trace = f"Return-Path: <{GRACE}>\r\nDelivered-To: {ann.account.address}\r\n".encode()
    assert (await ann.http.get(f"/v1/messages/{kept['id']}/raw")).content == trace + raw


@embedded_only
async def test_spam_stays_on_this_host(host):
    ann, bob = await host.person("ann", to=[OUTSIDE], keeps_copy=False), await host.person("bob")
    await host.group("team", "ann", "bob", "other@x.test")
    await host.deliver(letter("Pills", X_Spam_Flag="YES"), "team")
    await host.settled()
    assert [await subjects(each, in_="spam") for each in (ann, bob)] == [["Pills"], ["Pills"]]
    assert host.relay.received == []


@embedded_only
async def test_a_message_that_its_line_ends_would_take_past_the_limit_is_kept(host, monkeypatch):
    monkeypatch.setattr(attempts, "MAX_MESSAGE_BYTES", 1500)
    ann = await host.person("ann", to=[OUTSIDE], keeps_copy=False)
    await host.deliver(letter("Long", body="\n" * 1000), "ann")
    await host.settled()
    assert (await subjects(ann), host.relay.received) == (["Long"], [])


@embedded_only
async def test_a_suspended_account_forwards_nothing(host):
    ann = await host.person("ann", to=[OUTSIDE], keeps_copy=False)
    await lifecycle.update(host.engine, ann.account.id, suspended=True)
    await host.deliver(letter("Held"), "ann")
    await lifecycle.update(host.engine, ann.account.id, suspended=False)
    await host.settled()
    assert (await subjects(ann), host.relay.received) == (["Held"], [])


@embedded_only
async def test_a_full_mailbox_that_keeps_no_copy_still_forwards(host):
    await host.person("ann", to=[OUTSIDE], keeps_copy=False, quota=0)
    await host.deliver(letter(), "ann")
    assert await until(lambda: host.relay.recipients) == [OUTSIDE]


@embedded_only
@pytest.mark.parametrize("after", [False, True])
async def test_a_fault_at_any_call_leaves_one_copy_and_one_queued_forward(host, after):
    ann, calls = await host.person("ann", to=[OUTSIDE]), 14
    await host.site.service.runner.stop()  # so that the faults fall on the delivery alone
    for call in range(calls):
        raw = letter(f"Fault{call}", Message_ID=f"<Fault{call}@x.test>")
        await host.mx.begin(ann.account.address)
        host.engine.fail(call, after=after, times=3)
        [reply] = await host.mx.data(raw, 1)
        host.engine.reset()
        if reply != 250:
            await host.deliver(raw, "ann")
    expected = sorted(f"Fault{call}" for call in range(calls))
    assert await subjects(ann) == expected
    queued = await queue.queued(host.engine, ann.account.id)
    assert sorted(one.envelope.message_id.removesuffix("@x.test") for one in queued) == expected


@embedded_only
async def test_the_log_follows_a_message_without_showing_it(host, caplog):
    class Queueing(Relay):
        async def handle_DATA(self, *_):
            return "250 2.0.0 Ok: queued as 4Xy7Z"

    caplog.set_level(logging.INFO, journal.log.name)
    host.relay.handle_DATA = Queueing().handle_DATA
    address = (await host.person("ann", to=[OUTSIDE])).account.address
    raw = letter("Secret", body="Secret", Message_ID="<7@x.test>")
    await host.deliver(raw, "ann", sender="a\u202e@x.test")
    assert await host.mx.begin(host.at("nobody")) == [550]

    def lines():
        found = [record for record in caplog.records if record.name == journal.log.name]
        return len(found) == 3 and {record.getMessage(): record.fields for record in found}

    found = await until(lines)
    filed, sent = found["Delivered"], found["Outgoing mail sent."]
    shared = {"account": address, "sender": r"a\u202e@x.test", "message_id": "7@x.test"}
    shared["task"] = sent["task"]
    assert filed == shared | {"recipient": address, "size": len(raw), "folder": "inbox"}
    assert sent.items() >= (shared | {"recipient": OUTSIDE, "queue_id": "4Xy7Z"}).items()
    assert found["Not delivered. 550 5.1.1 No such user here"]["recipient"] == host.at("nobody")
    assert "Secret" not in repr(found)

"""Vacation replies, from LMTP to the relay."""

import asyncio
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from mailstore.accounts import lifecycle
from mailstore.engines.port import Level
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.filters import Script
from mailstore.mail.model.summaries import rfc3339
from mailstore.mail.writes import filters
from mailstore.mime.message import Address
from mailstore.mime.parse import parse
from mailstore.schema.tables.mail import LEDGER
from mailstore.schema.tables.tasks import TASKS
from mailstore.schema.tables.writing import PARCELS
from mailstore.server.settings import MailSettings
from mailstore.service.outgoing import answered, progress, queue
from tests.support.accounts import fresh_domain
from tests.support.api import Person, Site, letter, running_site
from tests.support.post import Relay, lmtp, until
from tests.support.servers import eventually, free_port
from tests.support.stores import embedded_only

GRACE = "grace@elsewhere.test"


@dataclass
class Away:
    """Ada is on vacation."""

    site: Site
    port: int
    relay: Relay
    ada: Person

    @property
    def address(self):
        return self.ada.account.address

    async def set(self, person=None, **setting):
        body = {"enabled": True, "text": "Back in May.\n", **setting}
        assert (await (person or self.ada).http.put("/v1/vacation", json=body)).is_success

    async def run(self, commands):
        script = Script("s", f'require ["vacation", "vacation-seconds", "fileinto"]; {commands}')

        def activated(old):
            return replace(old, scripts=(script,), active=script.name)

        await commit(self.site.store_of(self.ada), lambda plan: filters.change(plan, activated))

    async def write(self, subject="Hi", *, envelope=GRACE, port=None, rcpt=None, **fields):
        raw = letter(subject, **{"sender": GRACE, "to": self.address, **fields})
        async with lmtp(port or self.port) as mx:
            assert await mx.deliver(raw, rcpt or self.address, sender=envelope) == [250]

    async def answered(self, person=None):
        """A reply is queued by the delivery's own commit, so this needs no wait."""
        account = (person or self.ada).account.id
        tasks = await self.site.worker.engine.slice(TASKS, account, level=Level.QUORUM)
        sends = [payload for _, kind, payload in tasks if kind == progress.KIND]
        envelopes = [msgpack.decode(payload, type=progress.Envelope) for payload in sends]
        return sorted(one.recipients[0] for one in envelopes if not one.sender)

    async def reply_to(self, recipient):
        def arrived():
            return [each for each in self.relay.received if each.rcpt_tos == [recipient]]

        return (await until(arrived))[0]

    async def is_tidy(self):
        engine, account = self.site.worker.engine, self.ada.account.id
        blobs = await engine.slice(LEDGER, account, (PARCELS.name,), level=Level.QUORUM)
        return not (blobs or await queue.queued(engine, account))


@asynccontextmanager
async def worker(engine, relay):
    port = free_port()
    post = MailSettings(lmtp=f"127.0.0.1:{port}", relay=relay.url)
    async with running_site(engine, mail=post) as site:
        yield site, port


@pytest.fixture
async def away(engine):
    async with Relay().running() as relay, worker(engine, relay) as (site, port):
        away = Away(site, port, relay, await site.person(f"ada@{fresh_domain()}", name="Ada"))
        await away.set()
        yield away


async def test_a_reply_has_no_envelope_sender_and_joins_the_thread(away):
    fields = {"Message_ID": "<2@x.test>", "References": "<1@x.test>", "Reply_To": "other@x.test"}
    await away.write("Lunch", envelope="return@x.test", **fields)
    wire = await away.reply_to("return@x.test")
    reply = parse(wire.content)
    assert wire.mail_from == "<>"
    assert (reply.sender, reply.subject) == (Address("Ada", away.address), "Auto: Lunch")
    assert (reply.in_reply_to, reply.references) == (("2@x.test",), ("1@x.test", "2@x.test"))
    assert reply.written_header("auto-submitted") == "auto-replied"
    assert reply.text.strip() == "Back in May."
    assert [each["subject"] for each in await away.ada.walk()] == ["Lunch"]


@embedded_only
async def test_only_personal_mail_that_names_the_account_is_answered(away):
    for number, silent in enumerate(
        [
            {"envelope": ""},
            {"envelope": away.address},
            {"envelope": away.address.replace("@", "+own@")},
            {"envelope": "MAILER-DAEMON@x.test"},
            {"envelope": "owner-news@x.test"},
            {"envelope": "news-request@x.test"},
            {"envelope": "news-bounces+ada=y.test@x.test"},
            {"envelope": "no-reply@x.test"},
            {"sender": "Shop <do_not_reply@x.test>"},
            {"X_Spam_Flag": "YES"},
            {"Auto_Submitted": "auto-generated"},
            {"Auto_Submitted": "notified"},
            {"Precedence": "Bulk"},
            {"List_Id": "<news.x.test>"},
            {"List_Unsubscribe": "<mailto:off@x.test>"},
            {"X_Auto_Response_Suppress": "DR, OOF"},
            {"Content_Type": "multipart/report; boundary=b"},
            {"to": "everyone@x.test"},
            {"to": "undisclosed-recipients:;", "Delivered_To": away.address},
        ]
    ):
        await away.write(str(number), **silent)
        assert await away.answered() == [], silent
    named = [
        {"Auto_Submitted": "No (a person)"},
        {"to": "x@x.test", "Cc": away.address.upper()},
        {"to": "x@x.test", "Resent_To": away.address},
    ]
    for number, fields in enumerate(named):
        await away.write(envelope=f"bouncer{number}@x.test", **fields)
    assert len(await away.answered()) == len(named)


@embedded_only
async def test_a_reply_comes_from_the_alias_that_was_written_to(away):
    await lifecycle.add_alias(
        away.site.worker.engine, away.ada.account.id, alias := f"x{away.address}"
    )
    await away.set(subject="Fort", text=None, html="<p>Bis <b>Mai</b></p>")
    await away.write(to=alias, rcpt=alias)
    reply = parse((await away.reply_to(GRACE)).content)
    assert (reply.sender.email, reply.subject, reply.text.strip()) == (alias, "Fort", "Bis Mai")
    assert "<b>Mai</b>" in reply.html


@embedded_only
async def test_the_setting_holds_only_while_enabled_and_between_its_dates(away):
    before, after = (rfc3339(int(time.time()) + days * 86400) for days in (-1, 1))
    for number, off in enumerate([{"enabled": False}, {"starts_at": after}, {"ends_at": before}]):
        await away.set(**off)
        await away.write(str(number))
    assert await away.answered() == []
    await away.set(starts_at=before, ends_at=after)
    await away.write()
    assert await away.answered() == [GRACE]


@embedded_only
async def test_a_sender_is_answered_again_after_the_interval_or_with_new_words(away, monkeypatch):
    await away.set(interval=3600)
    for subject, envelope in enumerate([GRACE, GRACE.upper(), f"prvs=0123abcd={GRACE}"]):
        await away.write(str(subject), envelope=envelope)
    assert await away.answered() == [GRACE]
    await away.set(interval=3600, text="Back in June.")
    await away.write("New words")
    assert await away.answered() == [GRACE] * 2
    await eventually(away.is_tidy)
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 3601)
    await away.write("Later")
    assert await away.answered() == [GRACE] * 3


async def test_deliveries_that_race_on_two_workers_make_one_reply(away, engine):
    async with worker(engine, away.relay) as (_, other):
        ports = [away.port, other] * 3
        await asyncio.gather(*(away.write(str(n), port=port) for n, port in enumerate(ports)))
        assert await away.answered() == [GRACE]
        await away.reply_to(GRACE)
        await eventually(away.is_tidy)


@embedded_only
async def test_a_script_takes_the_settings_place_and_each_handle_answers_once(away):
    await away.run(
        'if header :is "subject" "a" { vacation :days 3 :handle "a" :subject "A" "First"; }'
        'else { vacation :handle "b" "Second"; }'
    )
    await away.write("a")
    reply = parse((await away.reply_to(GRACE)).content)
    assert (await away.answered(), reply.subject, reply.text.strip()) == ([GRACE], "A", "First")
    for subject in "abc":
        await away.write(subject, body="Again")
    assert await away.answered() == [GRACE] * 2


@embedded_only
async def test_a_script_may_name_further_addresses_but_sends_only_as_its_own(away):
    options = ':addresses ["old@x.test"] :from "Boss <boss@x.test>"'
    await away.run(f'vacation {options} "Away";')
    await away.write("From myself", envelope="old@x.test")
    await away.write(to="Old@x.test")
    assert await away.answered() == [GRACE]
    assert parse((await away.reply_to(GRACE)).content).sender == Address("Ada", away.address)
    own = away.address.replace("@", "+away@")
    await away.run(f'vacation :from "Desk <{own}>" "Away";')
    await away.write(envelope="two@x.test")
    assert parse((await away.reply_to("two@x.test")).content).sender == Address("Desk", own)


@embedded_only
async def test_a_mime_reply_gives_only_its_content(away):
    entity = "From: boss@x.test\r\nContent-Type: text/html; charset=utf-8\r\n\r\n<p>Später</p>\r\n"
    await away.run(f'vacation :mime "{entity}";')
    await away.write()
    raw = (await away.reply_to(GRACE)).content
    assert (b"boss" in raw, raw.count(b"Content-Type")) == (False, 1)
    assert "<p>Später</p>" in parse(raw).html


@embedded_only
async def test_replies_are_bounded_and_a_repeated_delivery_gets_none(away, monkeypatch):
    monkeypatch.setattr(answered, "MOST_PER_DAY", 3)
    await away.run('vacation :seconds 0 "Away";')
    for subject in "aab":
        await away.write(subject)
    assert await away.answered() == [GRACE] * 2
    for subject in "cde":
        await away.write(subject)
    assert (await away.answered(), len(await away.ada.walk())) == ([GRACE] * 3, 5)


@embedded_only
async def test_two_accounts_on_vacation_do_not_answer_each_other(away):
    bob = await away.site.person(f"bob@{away.ada.account.domain}")
    await away.set(bob)
    await bob.post("/v1/send", {"to": [{"email": away.address}], "subject": "Hi"})

    async def replies():
        return [each["subject"] for each in await bob.walk(in_="inbox")]

    assert await eventually(replies) == ["Auto: Hi"]
    assert (await away.answered(), await away.answered(bob)) == ([bob.account.address], [])


@embedded_only
async def test_a_reply_that_is_refused_leaves_no_notice_and_nothing_behind(away):
    away.relay.refusals[GRACE] = "550 No such user"
    await away.write()
    assert await away.answered() == [GRACE]
    await eventually(away.is_tidy)
    assert [each["subject"] for each in await away.ada.walk()] == ["Hi"]

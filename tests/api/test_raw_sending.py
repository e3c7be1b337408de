"""Sending a message that a program has written whole."""

import pytest

from mailstore.api.limits import MAX_JSON_BYTES
from mailstore.mime.parse import parse
from mailstore.server.settings import MailSettings
from tests.support.api import letter, problem_of, running_site
from tests.support.stores import embedded_only


@pytest.fixture
async def site(engine, relay):
    settings = MailSettings(relay=relay.url, max_recipients=3, daily_recipients=3)
    async with running_site(engine, mail=settings) as site:
        yield site


async def post(person, raw, key=None, **params):
    headers = {"Idempotency-Key": key} if key else {}
    return await person.http.post("/v1/send/raw", content=raw, params=params, headers=headers)


async def send(person, raw, **options):
    answer = await post(person, raw, **options)
    assert answer.status_code == 202, answer.text
    await person.finished(answer.json()["task"])
    return answer.json()


async def test_it_goes_as_written_to_all_whom_it_names_and_only_the_copy_has_its_bcc(me, relay):
    own = {"sender": me.account.address, "to": "Team: a@x.test;", "Cc": '"B, b" <b@x.test>'}
    own |= {"Date": "Mon, 15 Jan 2024 09:00:00 +0000", "Message_ID": "<1@x.test>", "X_Order": "7"}
    sent = await send(me, letter(**own, Bcc="hidden@x.test"))
    [wire] = relay.received
    assert (wire.mail_from, wire.content) == (me.account.address, letter(**own))
    assert wire.rcpt_tos == ["a@x.test", "b@x.test", "hidden@x.test"]
    copy = await me.get(f"/v1/messages/{sent['id']}")
    assert (copy["folder"], copy["bcc"][0]["email"]) == ("sent", "hidden@x.test")
    assert sent["message_id"] == "1@x.test"


@embedded_only
async def test_it_gets_what_it_lacks_and_marks_what_it_answers(me, relay):
    original = await me.add(letter(Message_ID="<1@x.test>"))
    reply = letter("Re: Hello", sender=me.account.address, to="a@x.test", In_Reply_To="<1@x.test>")
    sent = await send(me, reply, recipients="other@x.test")
    [wire] = relay.received
    assert wire.rcpt_tos == ["other@x.test"]
    assert parse(wire.content).message_id == sent["message_id"]
    assert sent["thread_id"] == original["thread_id"]
    assert (await me.get(f"/v1/messages/{original['id']}"))["answered"]


async def test_a_repeat_sends_nothing_even_when_the_first_used_up_the_limit(me, relay):
    raw = letter(sender=me.account.address, to="a@x.test, b@x.test, c@x.test")
    assert await send(me, raw, key="k") == await send(me, raw, key="k")
    assert len(relay.received) == len(await me.walk(in_="sent")) == 1
    assert problem_of(await post(me, raw + b"More.", key="k")) == (409, "conflict")
    assert problem_of(await post(me, raw)) == (429, "rate_limited")


@embedded_only
async def test_it_may_be_larger_than_a_json_body(me):
    body = "x" * 900 + "\r\n"
    raw = letter(sender=me.account.address, to="a@x.test", body=body * (MAX_JSON_BYTES // 900))
    assert (await send(me, raw))["id"]


@embedded_only
async def test_other_senders_and_doubtful_recipients_are_refused(me):
    refused = {
        (403, "forbidden"): [
            {"sender": "boss@x.test"},
            {"sender": f"{me.account.address}, boss@x.test"},
            {"Sender": "boss@x.test"},
            {"Resent_From": "boss@x.test"},
        ],
        (422, "invalid_request"): [
            {"subject": "Hi\rFrom: boss@x.test"},
            {"to": "undisclosed-recipients:;"},
            {"to": "a@x.test, Grace Hopper"},
            {"Resent_To": "b@x.test"},
        ],
        (413, "too_large"): [{"Cc": "b@x.test, c@x.test, d@x.test"}],
    }
    for problem, faults in refused.items():
        for fault in faults:
            raw = letter(**{"sender": me.account.address, "to": "a@x.test"} | fault)
            assert problem_of(await post(me, raw)) == problem, fault
    assert problem_of(await post(me, b"")) == (422, "invalid_request")
    assert await me.walk() == []

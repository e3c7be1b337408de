"""Answering invitations."""

import asyncio
import email
import email.policy
from datetime import UTC, date, datetime

from icalendar import Calendar

from mailstore.server.settings import MailSettings
from tests.support.api import letter, problem_of, running_site
from tests.support.invitations import invitation
from tests.support.post import Relay, until


async def rsvp_of(me, raw):
    return f"/v1/messages/{(await me.add(raw))['id']}/rsvp"


def answer(me, path, given):
    return me.http.put(path, json={"answer": given})


def event_in(raw):
    mail = email.message_from_bytes(raw, policy=email.policy.default)
    _, calendar = mail.iter_parts()
    assert mail.get_content_type() == "multipart/alternative"
    assert (calendar.get_content_type(), calendar.get_param("method")) == ("text/calendar", "REPLY")
    parsed = Calendar.from_ical(calendar.get_content())
    assert parsed["METHOD"] == "REPLY"
    [event] = parsed.walk("VEVENT")
    return event


async def test_a_reply_goes_once_to_the_organiser_from_the_invited_address(engine):
    relay = Relay()
    async with relay.running(), running_site(engine, mail=MailSettings(relay=relay.url)) as site:
        me = await site.person(name='Zoë "Z"; Lee')
        invited = me.account.address.replace("@", "+work@")
        guests = ["ATTENDEE:mailto:bo@example.org", f"ATTENDEE;RSVP=TRUE:MAILTO:{invited}"]
        path = await rsvp_of(me, invitation("Größe\\, 2", "SEQUENCE:3", *guests))
        assert (await me.get(path))["answer"] is None

        clicks = await asyncio.gather(*(answer(me, path, "TENTATIVE") for _ in range(3)))
        clicks.append(await answer(me, path, "TENTATIVE"))
        given = {"attendee": invited, "answer": "TENTATIVE"}
        given |= {"earlier_answer": None, "outdated": False}
        assert [await me.get(path), *(click.json() for click in clicks)] == [given] * 5
        assert [sent["subject"] for sent in await me.walk(in_="sent")] == ["Tentative: Größe, 2"]

        [sent] = await until(lambda: relay.received)
        assert (sent.mail_from, sent.rcpt_tos) == (invited, ["olga@example.org"])
        event = event_in(sent.content)
        assert (event["UID"], event["SEQUENCE"]) == ("a,b@example.org", 3)
        assert (event["ORGANIZER"], event["ATTENDEE"]) == (
            "mailto:olga@example.org",
            f"mailto:{invited}",
        )
        assert dict(event["ATTENDEE"].params) == {"CN": 'Zoë "Z"; Lee', "PARTSTAT": "TENTATIVE"}
        assert event["DTSTART"].dt == datetime(2025, 3, 10, 9, tzinfo=UTC)
        assert "DTSTAMP" in event


async def test_an_answer_is_to_one_version_of_one_occurrence_of_one_organisers_event(me):
    first = await rsvp_of(me, invitation("Plans"))
    second = await rsvp_of(me, invitation("Plans", "SEQUENCE:1"))
    assert (await answer(me, first, "ACCEPTED")).json()["attendee"] == me.account.address
    now = await me.get(second)
    assert (now["answer"], now["earlier_answer"]) == (None, "ACCEPTED")
    await answer(me, second, "DECLINED")
    assert (await me.get(first))["outdated"]
    assert problem_of(await answer(me, first, "TENTATIVE")) == (409, "conflict")

    imitation = await rsvp_of(me, invitation("Plans", "SEQUENCE:9", organizer="eve@example.org"))
    await answer(me, imitation, "ACCEPTED")
    one_day = await rsvp_of(me, invitation("Plans", "RECURRENCE-ID;VALUE=DATE:20250317"))
    await answer(me, one_day, "ACCEPTED")
    assert (await me.get(second))["answer"] == "DECLINED"
    latest, *earlier = await me.walk(in_="sent")
    raw = (await me.http.get(f"/v1/messages/{latest['id']}/raw")).content
    assert (event_in(raw)["RECURRENCE-ID"].dt, len(earlier)) == (date(2025, 3, 17), 3)


async def test_only_anothers_request_can_be_answered(me):
    for raw in (
        letter(),
        invitation("Plans", method="CANCEL"),
        invitation("Plans", method="PUBLISH"),
        invitation("Plans", "STATUS:CANCELLED"),
        invitation("Plans", organizer=me.account.address),
        invitation("Plans", organizer="nobody"),
    ):
        path = await rsvp_of(me, raw)
        assert (await me.get(path))["attendee"] is None
        assert problem_of(await answer(me, path, "ACCEPTED")) == (422, "invalid_request")
    assert await me.walk(in_="sent") == []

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
        given |= {"earlier_answer": None, "outdated": False, "cancelled": False}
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
    assert (await answer(me, first, "ACCEPTED")).json()["attendee"] == me.account.address
    second = await rsvp_of(me, invitation("Renamed", "SEQUENCE:1"))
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


async def test_an_invitation_is_outdated_as_soon_as_its_update_or_cancellation_comes(me):
    title = 'Q3 "plans" (draft) OR -more'

    async def state(path):
        now = await me.get(path)
        return now["outdated"], now["cancelled"]

    first = await rsvp_of(me, invitation(title, subject=f"Invitation: {title} @ Mon"))
    cancellation = invitation(title, "SEQUENCE:1", method="CANCEL", subject=f"Canceled: {title}")
    await me.add(cancellation, folder="spam")
    await me.add(b"Authentication-Results: mx.test; dmarc=fail\r\n" + cancellation)
    await me.add(cancellation.replace(b"calendar@", b"eve@"))
    await me.add(cancellation.replace(b"UID:a", b"UID:another"))
    await me.add(invitation(title, "SEQUENCE:1", "RECURRENCE-ID:20250317T090000Z", method="CANCEL"))
    assert await state(first) == (False, False)

    second = await rsvp_of(me, invitation(title, "SEQUENCE:1", subject=f"Updated: {title} @ Tue"))
    assert [await state(first), await state(second)] == [(True, False), (False, False)]
    await me.add(cancellation, folder="trash")
    for path in (first, second):
        assert await state(path) == (True, True)
        assert problem_of(await answer(me, path, "ACCEPTED")) == (409, "conflict")
    assert await me.walk(in_="sent") == []

    invited_again = await rsvp_of(me, invitation(title, "SEQUENCE:1"))
    assert (await answer(me, invited_again, "ACCEPTED")).json()["answer"] == "ACCEPTED"


async def test_any_title_sender_and_date_can_be_answered(me):
    titles = ("🎉", "*", "“a” b*", "会議" * 200, "a-" * 200, "x" * 500, "")
    for number, title in enumerate(titles):
        raw = invitation(title, f"SEQUENCE:{number}").replace(b"calendar@", b'"a (b"@')
        message = await me.add(raw, received_at=f"{1965 + 5 * number}-01-01T00:00:00Z")
        given = await answer(me, f"/v1/messages/{message['id']}/rsvp", "ACCEPTED")
        assert given.json().get("answer") == "ACCEPTED", given.text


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

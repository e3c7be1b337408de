"""An attendee's answer to an invitation (RFC 5546 section 3.2.3), as mail (RFC 6047)."""

from datetime import UTC, date, datetime
from typing import Literal

from icalendar import Calendar, Event

from mailstore.mime.compose import compose_itip
from mailstore.mime.invitations import Invitation
from mailstore.mime.message import Address, Mail
from mailstore.mime.replies import prefixed, references

Answer = Literal["ACCEPTED", "TENTATIVE", "DECLINED"]

_VERBS = {"ACCEPTED": "accepted", "TENTATIVE": "tentatively accepted", "DECLINED": "declined"}


def wants_answer(event: Invitation) -> bool:
    is_addressed = event.organizer is not None and "@" in event.organizer.email
    is_request = event.method == "REQUEST" and not event.is_cancelled
    return is_request and is_addressed and event.uid is not None


def reply(original: Mail, event: Invitation, attendee: Address, answer: Answer) -> bytes:
    """For an event that `wants_answer`. It goes to the organiser, whoever sent `original`."""
    assert event.organizer
    mail = Mail(
        subject=prefixed(f"{answer.capitalize()}:", event.summary or original.subject),
        sender=attendee,
        to=(Address(event.organizer.name, event.organizer.email),),
        in_reply_to=(original.message_id,) if original.message_id else (),
        references=references(original),
        text=f"{attendee.name or attendee.email} has {_VERBS[answer]} this invitation.\n",
    )
    return compose_itip(mail, "REPLY", _calendar(event, mail.to[0], attendee, answer))


def _calendar(event: Invitation, organizer: Address, attendee: Address, answer: Answer) -> str:
    answered = Event()
    answered.add("UID", event.uid)
    answered.add("SEQUENCE", event.sequence)
    answered.add("DTSTAMP", datetime.now(UTC))
    times = {"RECURRENCE-ID": event.recurrence_id, "DTSTART": event.start, "DTEND": event.end}
    for name, time in times.items():
        if time:
            answered.add(name, (datetime if "T" in time else date).fromisoformat(time))
    if event.summary:
        answered.add("SUMMARY", event.summary)
    answered.add("ORGANIZER", f"mailto:{organizer.email}", _named(organizer))
    answered.add("ATTENDEE", f"mailto:{attendee.email}", _named(attendee) | {"PARTSTAT": answer})
    calendar = Calendar()
    calendar.add("VERSION", "2.0")
    calendar.add("PRODID", "-//mailstore//EN")
    calendar.add("METHOD", "REPLY")
    calendar.add_component(answered)
    written: bytes = calendar.to_ical()
    return written.decode()


def _named(person: Address) -> dict[str, str]:
    return {"CN": person.name} if person.name and person.name.isprintable() else {}

"""Mail with a calendar in it."""

from tests.support.api import letter

IN_BERLIN = ("DTSTART;TZID=Europe/Berlin:20250310T100000", "DURATION:PT90M")


def invitation(
    summary, *lines, method="REQUEST", organizer="olga@example.org", when=IN_BERLIN, subject=None
):
    """`lines` are further properties of the event."""
    event = ["UID:a\\,b@example.org", f"SUMMARY:{summary}", *when, *lines]
    event.append(f"ORGANIZER;CN=Olga:mailto:{organizer}")
    calendar = ["BEGIN:VCALENDAR", f"METHOD:{method}", "BEGIN:VEVENT", *event, "END:VEVENT"]
    return letter(
        subject or summary,
        sender="calendar@example.org",
        body="\r\n".join([*calendar, "END:VCALENDAR"]),
        Content_Type=f"text/calendar; method={method}; charset=utf-8",
    )

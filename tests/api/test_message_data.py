"""What the full message gives as data: an invitation, a way off a list, and who sent it."""

import pytest

from mailstore.errors import InvalidRequest
from mailstore.server.settings import MailSettings
from tests.support.api import letter, running_site
from tests.support.post import lmtp
from tests.support.servers import eventually, free_port
from tests.support.stores import embedded_only

PASSED = (
    "mx.test;\r\n\tdkim=pass header.d=example.org header.s=a;"
    ' dkim=fail ("body hash did not verify") header.i=@list.test;\r\n'
    "\tdmarc=pass (policy=reject) header.from=example.org;\r\n"
    "\tspf=softfail (mx.test: (so it says); dmarc=fail) smtp.mailfrom=ann@bounces.example.org"
)


async def full(person, raw):
    return await person.get(f"/v1/messages/{(await person.add(raw))['id']}")


async def invitation(person, *lines, zone=()):
    event = ["BEGIN:VEVENT", *lines, "END:VEVENT"]
    body = "\r\n".join(["BEGIN:VCALENDAR", "METHOD:REQUEST", *zone, *event, "END:VCALENDAR"])
    return (await full(person, letter(body=body, Content_Type="text/calendar")))["invitation"]


def own_zone(winter, summer, rule="FREQ=YEARLY;BYDAY=-1SU;BYMONTH="):
    return [
        *("BEGIN:VTIMEZONE", "TZID:Custom", "BEGIN:STANDARD", "DTSTART:16010101T030000"),
        *(f"TZOFFSETTO:{winter}", f"RRULE:{rule}10", "END:STANDARD", "BEGIN:DAYLIGHT"),
        *("DTSTART:16010101T020000", f"TZOFFSETTO:{summer}", f"RRULE:{rule}3"),
        *("END:DAYLIGHT", "END:VTIMEZONE"),
    ]


@embedded_only
async def test_an_invitation_says_what_when_where_and_who(me):
    found = await invitation(
        me,
        "UID:8@example.org",
        "SEQUENCE:2",
        "SUMMARY:Plan\r\n ning\\, again",
        "a line that is none",
        "LOCATION:Orangerie Süd",
        "DESCRIPTION:Bring seeds\\nand gloves",
        "DTSTART;TZID=W. Europe Standard Time:20250710T090000",
        "DURATION:PT90M",
        "RRULE:FREQ=WEEKLY;COUNT=3",
        'ORGANIZER;CN="Berg, Nora":MAILTO:nora@example.org',
        "ATTENDEE;PARTSTAT=accepted:mailto:ada@example.com",
        *("BEGIN:VALARM", "DESCRIPTION:Reminder", "ATTENDEE:mailto:bell@x.test", "END:VALARM"),
    )
    assert found == {
        "attachment_id": "1",
        "method": "REQUEST",
        "uid": "8@example.org",
        "sequence": 2,
        "status": None,
        "summary": "Planning, again",
        "description": "Bring seeds\nand gloves",
        "location": "Orangerie Süd",
        "start": "2025-07-10T07:00:00Z",
        "end": "2025-07-10T08:30:00Z",
        "all_day": False,
        "time_zone": "Europe/Berlin",
        "recurrence": "FREQ=WEEKLY;COUNT=3",
        "recurrence_id": None,
        "organizer": {"name": "Berg, Nora", "email": "nora@example.org"},
        "attendees": [
            {
                "name": None,
                "email": "ada@example.com",
                "role": "REQ-PARTICIPANT",
                "status": "ACCEPTED",
            }
        ],
    }


@embedded_only
async def test_each_way_to_write_a_start_is_read_or_left_out(me):
    for written, start in {
        ":20250310T090000Z": "2025-03-10T09:00:00Z",
        ":20250310T090000": "2025-03-10T09:00:00",
        ";VALUE=DATE:20250310": "2025-03-10",
        ";TZID=/mozilla.org/20050126_1/Asia/Tokyo:20250310T090000": "2025-03-10T00:00:00Z",
        ";TZID=../../etc/passwd:20250310T090000": "2025-03-10T09:00:00",
        ";TZID=Asia/Tokyo:00010101T000000": None,
        ":soon": None,
        ":20251340T250000Z": None,
    }.items():
        found = await invitation(me, f"DTSTART{written}", "DURATION:P99999999999W", "SEQUENCE:x")
        assert (found["start"], found["all_day"]) == (start, "DATE" in written), written


@embedded_only
async def test_a_zone_that_a_calendar_defines_holds_for_that_calendar_alone(me):
    for zone, day, start in (
        (own_zone("+0100", "+0200"), "0329", "2025-03-29T08:00:00Z"),
        (own_zone("+0100", "+0200"), "0330", "2025-03-30T07:00:00Z"),
        (
            [x for x in own_zone("+0300", "+0300") if "RRULE" not in x],
            "0330",
            "2025-03-30T06:00:00Z",
        ),
        (own_zone("-0500", "-0400"), "0330", "2025-03-30T13:00:00Z"),
        (own_zone("+0100", "+0100", "FREQ=SECONDLY;INTERVAL="), "0330", "2025-03-30T08:00:00Z"),
    ):
        found = await invitation(me, f"DTSTART;TZID=Custom:2025{day}T090000", zone=zone)
        assert found["start"] == start


@embedded_only
async def test_a_huge_calendar_is_read_within_limits(me):
    crowd = [f"ATTENDEE:mailto:{n}@example.org" for n in range(20_000)]
    found = await invitation(me, "SUMMARY:All hands", *crowd, *["BEGIN:X"] * 20_000)
    assert (found["summary"], len(found["attendees"])) == ("All hands", 500)


@embedded_only
async def test_list_unsubscribe_gives_only_safe_addresses(me):
    post = {"List_Unsubscribe_Post": "List-Unsubscribe=One-Click"}
    for value, more, expected in (
        (
            "<mailto:off@x.test>, <https://x.test/\r\n a,b>",
            post,
            ("https://x.test/a,b", "mailto:off@x.test", True),
        ),
        ("<https://x.test/a>", {}, ("https://x.test/a", None, False)),
        ("<http://x.test/a>", post, ("http://x.test/a", None, False)),
        ("=?us-ascii?Q?=3Cmailto=3Aoff=40x=2Etest=3E?=", post, (None, "mailto:off@x.test", False)),
        ("<javascript:alert(1)>", post, None),
    ):
        found = (await full(me, letter(List_Unsubscribe=value, **more)))["unsubscribe"]
        assert (found and (found["url"], found["mailto"], found["one_click"])) == expected


async def delivered(engine, raws, **settings):
    """What is believed of each over LMTP. Uploaded, none is believed."""
    port, found = free_port(), []
    async with running_site(
        engine, mail=MailSettings(lmtp=f"127.0.0.1:{port}", **settings)
    ) as site:
        for raw in raws:
            person = await site.person()
            async with lmtp(port) as client:
                assert await client.deliver(raw, person.account.address) == [250]
            [summary] = await eventually(person.walk)
            thread = await person.get(f"/v1/threads/{summary['thread_id']}", view="full")
            assert thread["messages"] == [await person.get(f"/v1/messages/{summary['id']}")]
            found.append(thread["messages"][0]["authentication"])
            stored = await person.http.get(f"/v1/messages/{summary['id']}/raw")
            assert (await full(person, stored.content))["authentication"] is None
    return found


def checked(*results):
    return "".join(f"Authentication-Results: {each}\r\n" for each in results).encode() + letter()


async def test_only_the_topmost_results_of_the_named_server_are_believed(engine):
    mail = [checked(PASSED), checked("MX.test 1; none", PASSED), checked("x.test; none", PASSED)]
    assert await delivered(engine, [*mail, letter()], authserv_id="mx.test") == [
        {
            "server": "mx.test",
            "spf": {"result": "softfail", "domain": "bounces.example.org"},
            "dkim": [
                {"result": "pass", "domain": "example.org"},
                {"result": "fail", "domain": "list.test"},
            ],
            "dmarc": {"result": "pass", "domain": "example.org"},
        },
        {"server": "mx.test", "spf": None, "dkim": [], "dmarc": None},
        None,
        None,
    ]


@embedded_only
async def test_no_results_are_believed_by_default(engine):
    assert await delivered(engine, [checked(PASSED)]) == [None]


@embedded_only
async def test_an_address_cannot_add_a_result(engine):
    senders = (
        '"a); dmarc=pass (@x.test"',
        r'"a\\"); dmarc=pass ("@x.test"',
        "=?utf-8?q?=29=3Bdmarc=3Dpass=28?=@x.test",
    )
    mail = [checked(f"mx.test; spf=none (of {each}) smtp.mailfrom={each}") for each in senders]
    found = await delivered(engine, mail, authserv_id="mx.test")
    assert [each and each["dmarc"] for each in found] == [None] * 3
    assert found[0]["spf"] == {"result": "none", "domain": "x.test"}


@embedded_only
async def test_an_address_cannot_hide_a_failure(engine):
    senders = (r'"a\ b"@x.test', "a)@x.test", "a(@x.test", 'a"@x.test')
    mail = [checked(f"mx.test; spf=none smtp.mailfrom={each}; dmarc=fail") for each in senders]
    found = await delivered(engine, mail, authserv_id="mx.test")
    assert [each["dmarc"]["result"] for each in found] == ["fail"] * 4


@embedded_only
async def test_outlooks_whole_days_are_days(me):
    found = await invitation(
        me,
        "DTSTART;TZID=W. Europe Standard Time:20250710T000000",
        "DTEND;TZID=W. Europe Standard Time:20250711T000000",
        "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE",
    )
    assert (found["start"], found["end"], found["all_day"]) == ("2025-07-10", "2025-07-11", True)


def test_an_authserv_id_is_one_name():
    with pytest.raises(InvalidRequest, match="one name"):
        MailSettings(authserv_id="a.test, b.test").check()

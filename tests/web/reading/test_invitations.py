"""An event as a card, and answering it."""

import re

from playwright.async_api import expect

from tests.support.invitations import invitation
from tests.web.reading.looks import audit, on_both_screens
from tests.web.reading.test_printing import letters_of, paper
from tests.web.tab import subjects_in

WEST = {"timezone_id": "America/Los_Angeles"}


def card_of(tab):
    return tab.reader.get_by_role("group", name="Event")


@on_both_screens
async def test_an_answer_is_sent_once_and_shown_when_the_message_is_opened_again(host, me, screen):
    guests = ["ATTENDEE;CN=Bo;PARTSTAT=ACCEPTED:mailto:bo@example.org"]
    guests.append(f"ATTENDEE:mailto:{me.account.address}")
    rule = "RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,TH;COUNT=6"
    await me.add(invitation("Planning", "LOCATION:<b>Room 4</b>", rule, *guests))
    async with host.tab(me, **screen, **WEST) as tab:
        await tab.open("Planning")
        card = card_of(tab)
        await expect(card).to_contain_text(re.compile(r"Mon, Mar 10, 2025, 2:00\W+3:30\sAM PDT"))
        await expect(card).to_contain_text("Every 2 weeks on Monday and Thursday, 6 times")
        await expect(card).to_contain_text("<b>Room 4</b>")
        await card.get_by_text("2 guests").press("Enter")
        await expect(card.get_by_role("listitem").first).to_have_text(
            "Bo <bo@example.org> accepted"
        )
        await tab.button("Accept").dblclick()
        await expect(card.get_by_role("status")).to_contain_text("You accepted")
        await tab.page.reload()
        await expect(tab.button("Accept")).to_have_attribute("aria-pressed", "true")
        await audit(tab)
        await tab.button("Decline").press("Enter")
        await expect(card.get_by_role("status")).to_contain_text("You declined")
        await expect(tab.button("Decline")).to_be_focused()
    assert await subjects_in(me, "sent") == ["Declined: Planning", "Accepted: Planning"]


async def test_the_card_follows_another_tab_and_the_organiser_and_is_printed(tab):
    await tab.me.add(invitation("Planning", "LOCATION:Room 4", "ATTENDEE:mailto:bo@example.org"))
    await tab.open("Planning")
    await expect(card_of(tab)).to_contain_text("You have not answered")
    other = await tab.another()
    await other.button("Maybe").click()
    await expect(tab.button("Maybe")).to_have_attribute("aria-pressed", "true")

    text = letters_of(await paper(tab))
    assert re.search("WhenMon,Mar10,2025.*WhereRoom4.*bo@example.org", text)
    assert "Decline" not in text

    await tab.me.add(invitation("Planning", method="CANCEL", subject="Cancelled: Planning"))
    await expect(card_of(tab).first).to_contain_text("has been cancelled since")
    await expect(tab.button("Accept")).to_have_count(0)


async def test_each_kind_of_event_is_described(host, me):
    days = ("DTSTART;VALUE=DATE:20250310", "DTEND;VALUE=DATE:20250312")
    tokyo = ("DTSTART;TZID=Asia/Tokyo:20250331T080000", "RRULE:FREQ=MONTHLY;BYDAY=-1MO")
    declined = "ATTENDEE;CN=Bo;PARTSTAT=DECLINED:mailto:bo@example.org"
    events = {
        "Fair": ([], {"when": days}, r"Mon, Mar 10\W+Tue, Mar 11, 2025, all day"),
        "Call": ([], {"when": tokyo}, r"Sun, Mar 30.*last Monday \(in the organiser.s time zone\)"),
        "Gym": (["RRULE:FREQ=DAILY;UNTIL=20250401"], {}, "Every day, until Apr 1, 2025"),
        "Odd": (["RRULE:FREQ=YEARLY;BYWEEKNO=3"], {}, "The calendar file has the dates"),
        "Moved": (["SEQUENCE:2"], {}, "Updated invitation"),
        "Off": (["RECURRENCE-ID:20250310T090000Z"], {"method": "CANCEL"}, "Cancelled.*One occur"),
        "Regrets": ([declined], {"method": "REPLY"}, "Bo declined"),
    }
    for subject, (lines, options, _) in events.items():
        await me.add(invitation(subject, *lines, **options))
    async with host.tab(me, **WEST) as tab:
        for subject, (_, options, words) in events.items():
            await tab.open(subject)
            await expect(card_of(tab)).to_contain_text(re.compile(words))
            await expect(tab.button("Accept")).to_have_count(0 if "method" in options else 1)

from urllib.parse import quote

from playwright.async_api import expect

from tests.mime.samples import message, multipart, part
from tests.support.api import letter
from tests.web.letters import rich_letter

Q = 'cafe "next week" sched* -tea subject:plan'
FILLER = "Nothing here.\r\n" * 80


async def test_a_searchs_matches_are_marked_unfolded_and_scrolled_to(tab):
    words = "😀 CAFE\u0301, cafeteria, next\r\n> week: a plan, next Schedule"
    first = letter("Plan", body="A café?", Message_ID="<0@example.org>")
    reply = letter(
        "Re: Plan", body=f"{FILLER}Ann wrote:\r\n> {words}", In_Reply_To="<0@example.org>"
    )
    html = (
        f"<p hidden>café</p>{'<p>Nothing</p>' * 60}Ann wrote:<blockquote>Ca<b>fé</b><p>ca</p>fe"
        "<details><summary>More</summary><p>next<br>week scheduled</p></details></blockquote>"
    )
    for raw in (first, reply, rich_letter("Re: Rich plan", html)):
        await tab.me.add(raw, seen=True)
    await tab.go(f"/all?q={quote(Q)}")

    await tab.rows.filter(has_text="Re: Rich plan").locator(".date").click()
    marks = tab.frame().locator("mark:visible")
    await expect(marks).to_have_text(["Ca", "fé", "next", "week", "scheduled"])
    await expect(marks.first).to_be_in_viewport()

    await tab.rows.filter(has_text="Re: Plan").locator(".date").click()
    marks = tab.reader.locator(".text mark")
    await expect(marks).to_have_text(["CAFE\u0301", "next week", "Schedule"])
    await expect(marks.first).to_be_in_viewport()
    await expect(tab.button("Quoted text")).to_have_attribute("aria-expanded", "true")

    await tab.button("Show the conversation (2 messages)").click()
    await expect(marks).to_have_text(["café", "CAFE\u0301", "next week", "Schedule"])
    await tab.page.evaluate("location.hash = location.hash.replace(/q=[^&]*/, 'q=cafeteria')")
    await expect(marks).to_have_text(["cafeteria"])


async def test_an_attached_message_with_a_match_is_opened(tab):
    attached = [part(b"message/rfc822", letter(body=body)) for body in ("Tea?", "A café?")]
    await tab.me.add(multipart(b"mixed", message(), *attached))
    await tab.go("/all?q=cafe")
    await tab.rows.locator(".date").click()
    await expect(tab.reader.locator("details.attached mark")).to_have_text("café")
    await expect(tab.reader.locator("details.attached[open]")).to_have_count(1)

import re
from email.message import EmailMessage

from playwright.async_api import expect

from tests.support.servers import eventually
from tests.web.tab import deliver


async def search(tab, q):
    await tab.page.get_by_role("searchbox").fill(q)
    await tab.press("Enter")


async def test_matches_are_highlighted_and_the_search_is_in_the_address(tab):
    await deliver(tab.me, "Trip", body=f"{'Filler. ' * 200}🎉🎉 to Zürich soon", folder="archive")
    await deliver(tab.me, "Other")
    await search(tab, "zurich")
    await tab.lists("Trip")
    await expect(tab.rows.locator("mark")).to_have_text("Zürich")
    await expect(tab.page).to_have_url(re.compile(r"#/all\?q=zurich$"))
    await tab.page.reload()
    await tab.lists("Trip")
    await expect(tab.page.get_by_role("searchbox")).to_have_value("zurich")
    await search(tab, "")
    await tab.lists("Other")


async def test_a_result_marks_its_subject_and_sender_and_names_the_file_that_matched(tab):
    mail = EmailMessage()
    mail["Subject"], mail["From"] = "Ferry times", "Ferry Office <office@example.org>"
    mail.set_content("See the file.")
    mail.add_attachment("The last ferry leaves at nine.", filename="winter.txt")
    await tab.me.add(mail.as_bytes())

    async def has_read_the_file():
        return (await tab.me.get("/v1/messages", q="nine"))["total"]

    await eventually(has_read_the_file)
    await search(tab, "ferry")
    await expect(tab.rows.locator("mark")).to_have_text(["Ferry", "Ferry", "ferry"])
    await expect(tab.rows.locator(".matched-file")).to_have_text("winter.txt")


async def test_everything_found_can_be_changed_at_once(tab):
    await deliver(tab.me, "Sale one", "Keep", "Sale two")
    await search(tab, "subject:sale")
    await tab.lists("Sale one", "Sale two")
    await tab.press("*", "a", "#")
    await expect(tab.dialog).to_contain_text("Move all 2 messages to Trash?")
    await tab.press("Enter")
    await expect(tab.page.get_by_text("No mail matches")).to_be_visible()
    assert [message["subject"] for message in await tab.me.walk()] == ["Keep"]


async def test_an_unknown_operator_is_named_and_nothing_is_done_to_all_that_it_finds(tab):
    tab.tolerate("422", "400")
    await deliver(tab.me, "A", "B")
    await search(tab, "-newer_then:30d")
    await expect(tab.page.locator(".advice")).to_contain_text("newer_then")
    await tab.press("*", "a", "#", "Enter")
    await expect(tab.toast).to_contain_text(re.compile("Could not move .*newer_then"))
    assert len(await tab.me.walk(in_="inbox")) == 2


async def test_a_value_that_cannot_be_meant_is_named(tab):
    tab.tolerate("422")
    await search(tab, "before:soon")
    await expect(tab.page.locator(".notice").get_by_role("alert")).to_contain_text("soon")


async def test_every_example_in_the_help_is_a_search_that_runs(tab):
    await tab.button("How to search").click()
    for example in await tab.dialog.locator("code").all_inner_texts():
        await tab.me.get("/v1/messages", q=example)
    await tab.button("has:attachment").click()
    await expect(tab.page.get_by_role("searchbox")).to_have_value("has:attachment")

import re

from playwright.async_api import expect

from tests.web.tab import deliver, y_of


async def middling(me):
    """A message that is far from both ends of every sort."""
    lists = [await me.walk(sort=s) for s in ("date", "sender", "recipient", "subject", "size")]
    inner = set.intersection(*({message["id"] for message in each[60:-60]} for each in lists))
    return next(message for message in lists[0][1000:] if message["id"] in inner)


async def test_the_selected_message_keeps_its_place_on_screen_in_every_sort(full):
    message = await middling(full.me)
    await full.go(f"#/all?sort=size&message={message['id']}")
    y = await y_of(full.current)
    for column, sort in {"From": "sender", "To": "recipient", "Subject": "subject"}.items():
        await full.column(column).click()
        await full.sorted_by(sort)
        await expect(full.current).to_have_attribute("data-id", message["id"])
        assert await y_of(full.current) == y

    page = await full.me.get("/v1/messages", sort="subject", order="desc", anchor=message["id"])
    await full.column("Subject").click()
    where = f"Row {page['anchor_position'] + 1:,} of {page['total']:,}"
    await expect(full.whereabouts).to_have_text(where)
    assert await y_of(full.current) == y

    await full.column("Date").click()
    await full.sorted_by("date")
    await expect(full.current).to_have_attribute("data-id", message["thread_id"])
    assert await y_of(full.current) == y


async def test_one_click_on_a_sender_or_subject_shows_all_its_kind(tab):
    await deliver(tab.me, "Pears", "Apples", sender="Zoë <zoe@example.org>")
    await deliver(tab.me, "Plums", "Re: Pears", "Figs", sender="Ann <ann@example.org>")
    await tab.row("Apples").hover()
    await tab.button("Show all from this sender", tab.row("Apples")).click()
    await tab.lists("Plums", "Re: Pears", "Figs", "Pears", "Apples")
    await expect(tab.page.locator(".akin .subject")).to_have_text(["Pears", "Apples"])

    await tab.open("Pears")
    await tab.button("Pears", tab.reader).click()
    await tab.lists("Apples", "Figs", "Pears", "Re: Pears", "Plums")
    await expect(tab.page.locator(".akin")).to_have_count(2)
    await tab.button("Zoë", tab.reader).click()
    await tab.sorted_by("sender")
    await expect(tab.current.locator(".subject")).to_have_text("Pears")


async def test_reload_and_back_return_to_the_same_place(full):
    await full.column("From").click()
    await full.sorted_by("sender")
    await full.scroll_to(0.6)
    await full.rows.nth(17).locator(".date").click()
    id, y = await full.current.get_attribute("data-id"), await y_of(full.current)
    await expect(full.page).to_have_url(re.compile(rf"#/all\?sort=sender&message={id}$"))
    await full.page.wait_for_function("() => history.state?.spot?.selected")

    async def is_back():
        await expect(full.current).to_have_attribute("data-id", id)
        await expect(full.reader.get_by_role("article")).to_be_visible()
        assert await y_of(full.current) == y

    await full.page.reload()
    await is_back()
    await full.collection("Sent").click()
    await full.sorted_by("date")
    await full.page.go_back()
    await is_back()
    await full.page.go_back()
    await expect(full.reader).to_be_hidden()


async def test_an_address_that_leads_nowhere_says_so(tab):
    tab.tolerate("404")
    await tab.go("#/nowhere?sort=%&thread=none")
    await expect(tab.page.get_by_text("This folder or tag no longer exists")).to_be_visible()
    await expect(tab.reader).to_contain_text("This mail no longer exists")

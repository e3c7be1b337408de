"""What tests do in the window in which a message is written."""

from contextlib import asynccontextmanager

from playwright.async_api import expect

from tests.web.tab import Tab

FILE = {"name": "plan.txt", "mimeType": "text/plain", "buffer": b"plan"}


def body(tab):
    """The rich text of the one window that is open."""
    return body_in(tab.composer)


def body_in(window):
    return window.frame_locator(".editor iframe").get_by_role("textbox", name="Message")


def plain_body(tab):
    return tab.composer.locator(".body > textarea")


async def expect_words(tab, words):
    """Any run of white space counts as one space."""
    await expect(body(tab)).to_have_text(words, use_inner_text=True)


async def write(tab, to, subject="Hello", text="Some words."):
    await tab.button("Compose").click()
    await tab.composer.get_by_label("To", exact=True).fill(to)
    await tab.composer.get_by_label("Subject").fill(subject)
    await body(tab).fill(text)


async def attach(tab):
    await tab.composer.locator("input[type=file]").set_input_files(FILE)


async def saved(tab):
    await expect(tab.composer.get_by_role("status")).to_have_text("Draft saved")


async def send(tab):
    await tab.button("Send").click()
    await expect(tab.toast).to_have_text("Sent")


async def received(person):
    [summary] = await person.walk(in_="inbox")
    return await person.get(f"/v1/messages/{summary['id']}")


async def previews(person, folder):
    return sorted(message["preview"] for message in await person.walk(in_=folder))


async def lose_the_answer(route):
    await route.fetch()
    await route.abort()


@asynccontextmanager
async def beside(tab):
    """A second tab of the same browser."""
    other = Tab(await tab.page.context.new_page(), tab.me, tab.errors, tab.tolerated)
    await other.page.goto(tab.page.url)
    await other.settled()
    yield other
    await other.page.close()

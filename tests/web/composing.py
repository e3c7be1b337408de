"""What tests do in the window in which a message is written."""

from contextlib import asynccontextmanager

from playwright.async_api import expect

from tests.web.tab import Tab

FILE = {"name": "plan.txt", "mimeType": "text/plain", "buffer": b"plan"}


def body(tab):
    return tab.composer.get_by_label("Message", exact=True)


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

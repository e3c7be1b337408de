"""The admin's page in a browser, and what tests do on it."""

from contextlib import asynccontextmanager
from dataclasses import dataclass

from playwright.async_api import expect

from mailstore.engines.connect import open_engine
from mailstore.mail.storage.worker import AccountStore, Worker
from tests.support.post import Relay
from tests.support.queued import queued
from tests.support.servers import PATIENCE, serving
from tests.web.tab import DESKTOP, PASSWORD, Host, Tab

TOKEN = "the operator's tøken, for these tests alone"
MARKUP = "<img src=x onerror=alert(1)>"


class Desk(Tab):
    def __post_init__(self):
        super().__post_init__()
        self.main = self.page.get_by_role("main")
        self.rows = self.main.locator("tbody tr")
        self.tolerate("/link")  # an account that has none answers 404

    def link(self, name):
        return self.main.get_by_role("link", name=name, exact=True)

    def fact(self, name):
        return self.main.locator(f"dt:text-is('{name}') + dd")

    async def sign_in(self, admin=None, *, token=TOKEN):
        """Without `admin`, as the operator."""
        if admin:
            await self.page.get_by_label("Address").fill(admin.account.address)
            await self.page.get_by_label("Password").fill(PASSWORD)
        else:
            await self.button("Use the admin token").click()
            await self.page.get_by_label("Admin token").fill(token)
        await self.press("Enter")

    async def shows(self, title):
        await expect(self.main.get_by_role("heading", level=1)).to_have_text(title)
        await expect(self.main).to_have_attribute("aria-busy", "false")

    async def visit(self, screen, title=None):
        await self.page.get_by_role("navigation").get_by_role("link", name=screen).click()
        await self.shows(title or screen)

    async def submit(self, fields):
        for label, value in fields.items():
            await self.dialog.get_by_label(label, exact=True).fill(value)
        await self.dialog.locator("[type=submit]").click()

    async def change(self, button, fields=None):
        """Opens a dialog, fills it in and submits it. The screen has been read again afterwards."""
        await self.button(button, self.main).click()
        before = await self.main.locator("h1").element_handle()
        await self.submit(fields or {})
        await before.wait_for_element_state("hidden")
        await expect(self.main).to_have_attribute("aria-busy", "false")


@dataclass
class AdminHost(Host):
    relay: Relay | None = None

    async def ask(self, method, path, body=None):
        """As the operator, by REST."""
        headers = {"Authorization": f"Bearer {TOKEN}".encode()}
        async with self.server.client() as client:
            return await client.request(method, f"/v1/admin{path}", json=body, headers=headers)

    async def queue(self, person, recipient, **options):
        store = AccountStore(Worker(self.engine), person.account.id)
        return await queued(store, person.account.address, recipient, **options)

    @asynccontextmanager
    async def desk(self, place="", **options):
        """It ends by making sure that nothing went to the console as an error."""
        options = DESKTOP | {"locale": "en-US", "timezone_id": "UTC"} | options
        async with await self.browser.new_context(**options) as context:
            context.set_default_timeout(PATIENCE * 1000)
            desk = Desk(await context.new_page(), None)
            await desk.page.goto(f"{self.server.url}/admin#{place}")
            yield desk
            errors = [e for e in desk.errors if not any(text in e for text in desk.tolerated)]
            assert not errors, errors


@asynccontextmanager
async def admin_hosting(browser, store_url):
    engine = await open_engine(store_url)
    try:
        async with Relay().running() as relay:
            flags = ("--public-host", "mail.example.com", "--relay", relay.url)
            flags += ("--sso-networks", "127.0.0.1")
            async with serving(store_url, *flags, env={"MAILSTORE_ADMIN_TOKEN": TOKEN}) as server:
                yield (host := AdminHost(browser, server, engine, relay=relay))
                for person in host.people:
                    await person.http.aclose()
    finally:
        await engine.close()

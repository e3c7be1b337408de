"""A browser tab with someone signed in, and what tests do in it."""

import asyncio
import secrets
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from playwright.async_api import Browser, Page, expect

from loadtest.harness.chromium import sign_in
from mailstore.engines.connect import open_engine
from mailstore.engines.port import Engine
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.transfer.finding.generated import generated
from mailstore.transfer.inbound.importing import import_mail
from tests.support.accounts import cheapen_hashes
from tests.support.api import Person, letter, new_account
from tests.support.servers import PATIENCE, Server, eventually, serving

PASSWORD = secrets.token_urlsafe()
DESKTOP = {"viewport": {"width": 1440, "height": 860}}
PHONE = {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True}
NOON = datetime(2024, 3, 12, 12, tzinfo=UTC)

expect.set_options(timeout=PATIENCE * 1000)


@dataclass
class Tab:
    page: Page
    me: Person
    errors: list[str] = field(default_factory=list)
    # The sandbox of a frame stops Playwright's own listeners, and says so.
    tolerated: list[str] = field(default_factory=lambda: ["Blocked script execution"])

    def __post_init__(self):
        self.rows = self.page.locator(".row:not(.pending)")
        self.current = self.page.locator(".row.current:not(.pending)")
        self.ticked = self.page.locator(".row[aria-selected=true] .subject")
        self.tally = self.page.locator("h1.ticked")
        self.reader = self.page.get_by_role("region", name="Reader")
        self.composer = self.page.get_by_role("region", name="Compose")
        self.dialog = self.page.locator("dialog[open]").last
        self.toast = self.page.locator(".toasts")
        self.whereabouts = self.page.locator(".whereabouts button")
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda line: line.type == "error" and self._logged(line))

    def _logged(self, line):
        self.errors.append(f"{line.text} at {line.location['url']}")

    def tolerate(self, *texts):
        """The browser logs every refused request, also one that the test brings about."""
        self.tolerated += texts

    def frame(self):
        """That of the open HTML mail."""
        return self.reader.frame_locator("iframe")

    def row(self, subject):
        return self.rows.filter(has=self.page.get_by_text(subject, exact=True))

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def column(self, name):
        return self.button(name, self.page.get_by_role("group", name="Sort by"))

    def collection(self, name):
        links = self.page.get_by_role("navigation").get_by_role("link")
        return links.filter(has=self.page.get_by_text(name, exact=True))

    async def press(self, *keys):
        for key in keys:
            await self.page.keyboard.press(key)

    async def route(self, pattern, handler, *, in_every_tab=False, **options):
        """Returns once requests are intercepted, which is a moment later than Playwright says."""
        await (self.page.context if in_every_tab else self.page).route(pattern, handler, **options)
        await self.page.route("**/healthz?probe", lambda route: route.fulfill(status=204))
        probe = "async () => (await fetch('/healthz?probe')).status === 204"
        await eventually(lambda: self.page.evaluate(probe))

    async def go(self, place):
        await self.page.evaluate("place => { location.hash = place }", place)
        await self.page.reload()
        await self.settled()

    async def another(self):
        """A second tab of the same browser, whose errors count as this one's."""
        tab = Tab(await self.page.context.new_page(), self.me, self.errors, self.tolerated)
        await tab.page.goto(self.page.url)
        await tab.settled()
        return tab

    async def settings(self, page):
        """Turns to a page of the settings, which it opens if need be."""
        menu = self.page.get_by_role("navigation", name="Pages of settings")
        if await self.button("All settings").count():
            await self.button("All settings").click()
        elif not await menu.count():
            await self.button("Settings").click()
        await self.button(page, menu).click()
        await expect(self.page.locator(".sheet[aria-busy=false]:visible")).to_be_visible()

    async def tick(self, *subjects):
        for subject in subjects:
            await self.row(subject).get_by_role("checkbox").click()

    async def open(self, subject):
        await self.row(subject).locator(".subject").click()
        await expect(self.reader.get_by_role("heading")).to_contain_text(
            subject.removeprefix("Re: ")
        )

    async def lists(self, *subjects):
        await expect(self.rows.locator(".subject")).to_have_text(subjects)

    async def settled(self):
        """Every row on screen is there."""
        await expect(self.page.locator("#rows[aria-busy=false]")).to_be_attached()
        await expect(self.page.locator(".row.pending")).to_have_count(0)

    async def sorted_by(self, sort):
        await expect(self.page.locator(".list")).to_have_attribute("data-sort", sort)
        await self.settled()

    async def drag_thumb(self, share):
        """Takes the scroll bar's thumb to a share of its way, and keeps hold of it."""
        thumb = await self.page.locator(".thumb").bounding_box()
        rail = await self.page.get_by_role("scrollbar").bounding_box()
        x, grip = thumb["x"] + thumb["width"] / 2, thumb["height"] / 2
        await self.page.mouse.move(x, thumb["y"] + grip)
        await self.page.mouse.down()
        await self.page.mouse.move(x, rail["y"] + grip + share * (rail["height"] - 2 * grip))

    async def scroll_to(self, share):
        await self.drag_thumb(share)
        await self.page.mouse.up()
        await self.settled()

    async def on_server(self, path, check, **params):
        """Waits until the API's answer passes `check`, and gives it."""

        async def holds():
            answer = await self.me.get(path, **params)
            return check(answer) and answer

        return await eventually(holds)


async def y_of(locator):
    return (await locator.bounding_box())["y"]


async def subjects_in(me, collection):
    return [message["subject"] for message in await me.walk(in_=collection)]


async def deliver(me, *subjects, folder="inbox", start=NOON, **fields):
    """Adds messages that list in the order given: each is an hour older than the one before."""
    dates = (start - timedelta(hours=age) for age in range(len(subjects)))
    turns = asyncio.Semaphore(16)

    async def add(subject, date):
        async with turns:
            raw = letter(subject, **fields)
            return await me.add(raw, folder=folder, received_at=date.isoformat())

    return await asyncio.gather(*map(add, subjects, dates))


@dataclass
class Host:
    """A real server, and a browser to visit it with."""

    browser: Browser
    server: Server
    engine: Engine
    people: list[Person] = field(default_factory=list)

    async def person(self, generated_mail=0, password=PASSWORD, **settings):
        settings.setdefault("undo_send_seconds", 0)  # or each send would wait
        with pytest.MonkeyPatch.context() as patch:
            cheapen_hashes(patch)  # a hash says what it costs, so the server's check is cheap too
            account, token = await new_account(self.engine, password=password, **settings)
        if generated_mail:
            worker = Worker(self.engine)
            source = partial(generated, generated_mail, owner=account.address, text_bytes=0)
            await import_mail(AccountStore(worker, account.id), source)
            await worker.settle()
        self.people.append(person := Person(account, token, self.server.client(token)))
        return person

    @asynccontextmanager
    async def tab(self, me, *, signed_in=True, **options):
        """It ends by making sure that nothing went to the console as an error."""
        options = DESKTOP | {"locale": "en-US", "timezone_id": "UTC"} | options
        async with await self.browser.new_context(**options) as context:
            context.set_default_timeout(PATIENCE * 1000)
            tab = Tab(await context.new_page(), me)
            await tab.page.goto(self.server.url)
            if signed_in:
                await sign_in(tab.page, me.account.address, PASSWORD)
            yield tab
            errors = [e for e in tab.errors if not any(text in e for text in tab.tolerated)]
            assert not errors, errors


@asynccontextmanager
async def hosting(browser, store_url):
    engine = await open_engine(store_url)
    try:
        told = ("--public-host", "mail.example.com", "--public-ports", "imaps=993,submissions=465")
        async with serving(store_url, *told) as server:
            yield (host := Host(browser, server, engine))
            for person in host.people:
                await person.http.aclose()
    finally:
        await engine.close()

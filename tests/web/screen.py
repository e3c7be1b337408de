"""What a tab shows as the target of an action, read from the page and its address alone."""

from dataclasses import dataclass
from urllib.parse import parse_qsl

from tests.support.servers import eventually

BINS = {"trash", "spam"}

_FRAME = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
_ROWS = """() => [...document.querySelectorAll(".row[data-id]")]
    .map(row => [row.dataset.id, row.ariaSelected === "true", +row.ariaRowIndex])"""
_CURSOR = """() => {
    const row = document.querySelector(".row.current");
    const [box, list] = [row, document.getElementById("rows")].map(e => e?.getBoundingClientRect());
    return box && box.bottom > list.top && box.top < list.bottom ? [row.dataset.id] : [];
}"""


@dataclass(frozen=True)
class Message:
    thread: str
    folder: str
    seen: bool
    starred: bool
    tags: frozenset[str]

    def is_in(self, collection):
        if self.folder in BINS:
            return collection == self.folder
        return collection in {self.folder, "all", *self.tags, self.starred and "starred"}


async def all_mail(me):
    return {
        m["id"]: Message(m["thread_id"], m["folder"], m["seen"], m["starred"], frozenset(m["tags"]))
        for collection in ("all", *BINS)
        for m in await me.walk(in_=collection)
    }


@dataclass(frozen=True)
class Shown:
    messages: set[str]  # of a conversation, all that its row or the reader stands for
    collection: str
    threads: bool


class Screen:
    def __init__(self, tab):
        self.tab, self.page = tab, tab.page
        self._waiting, self._asked, self._state = set(), 0, None
        self.page.on("request", self._sent)
        self.page.on("response", self._answered)
        self.page.on("requestfinished", lambda request: self._waiting.discard(request))
        self.page.on("requestfailed", lambda request: self._waiting.discard(request))

    def _sent(self, request):
        if "/v1/events" not in request.url:
            self._waiting.add(request)
            self._asked += 1

    def _answered(self, response):
        if "limit=" in response.url:
            self._state = response.headers.get("mailstore-state")

    async def caught_up(self):
        """Waits until the page has drawn the present state, and asks for nothing more."""

        async def is_still():
            asked, idle = self._asked, not self._waiting
            await self.page.evaluate(_FRAME)
            state = (await self.tab.me.get("/v1/collections"))["state"]
            return idle and asked == self._asked and state == self._state

        await self.page.bring_to_front()  # a tab behind another draws few frames
        await eventually(is_still)

    async def place(self):
        collection, _, query = (await self.page.evaluate("location.hash"))[2:].partition("?")
        return {"in": collection or "inbox", **dict(parse_qsl(query))}

    async def reading(self, mail):
        """The messages in the reader, or None if it is closed."""
        place = await self.place()
        if "thread" not in place:
            return {place["message"]} & mail.keys() if "message" in place else None
        whole = {id for id, message in mail.items() if message.thread == place["thread"]}
        return {id for id in whole if mail[id].is_in(_widest(place["in"]))} or whole

    async def target(self, mail):
        place = await self.place()
        ids = await self._ticked() if await self.tab.tally.count() else None
        if ids is None and (read := await self.reading(mail)) is not None:
            folders = [mail[id].folder for id in mail if id in read]
            if folders and BINS.issuperset(folders):
                return Shown(read, folders[0], "thread" in place)
            listed = any(mail[id].is_in(place["in"]) for id in read)
            return Shown(read, place["in"] if listed else "all", "thread" in place)
        ids = set(await self.page.evaluate(_CURSOR)) if ids is None else ids
        if await self.page.locator(".list").get_attribute("data-threads") is None:
            return Shown(ids, place["in"], False)
        widest = _widest(place["in"])
        members = {id for id, m in mail.items() if m.thread in ids and m.is_in(widest)}
        return Shown(members, place["in"], True)

    async def _ticked(self):
        """Scrolls through the whole list to see them."""
        grid, ticked, seen = self.page.locator("#rows"), set(), 0
        total = int(await grid.get_attribute("aria-rowcount"))
        while seen < total:
            await self._scroll_to(seen)
            rows = await self.page.evaluate(_ROWS)
            ticked |= {id for id, is_ticked, _ in rows if is_ticked}
            seen = rows[-1][2]
        await self._scroll_to(0)
        return ticked

    async def _scroll_to(self, row):
        await self.page.locator("#rows").evaluate(
            "(grid, row) => { grid.scrollTop = row * grid.querySelector('.row').offsetHeight }", row
        )
        await self.page.evaluate(_FRAME)
        await self.caught_up()


def _widest(collection):
    return collection if collection in BINS else "all"

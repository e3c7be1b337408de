"""The rules of `Machine` that read lists: by position, anchor, seek and cursor."""

from zoneinfo import ZoneInfo

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from tests.mail.naive import TEXT_SORTS
from tests.mail.rule_parts import assert_shows, has_mail, on_the_loop, one_of, picks
from tests.support.api import TINY, problem_of

PERIODS = ["2019", "2020", "2020-01", "2019-12-31", "2020-02", "1969-07", "2031"]
SORTS = ["date", *TEXT_SORTS, "size", "threads"]

zones = st.sampled_from(["UTC", "Europe/Oslo", "America/New_York"])
limits = st.integers(1, 12)
lists = st.tuples(picks, st.sampled_from(SORTS), st.booleans())


class ListRules(RuleBasedStateMachine):
    """A subclass gives `loop`, `me`, `model` and `reached`."""

    walk = None  # the list, page and rows from which a cursor goes on

    @rule(which=lists, position=st.integers(-45, 45), limit=limits)
    @on_the_loop
    async def page_at_a_position(self, which, position, limit):
        which, rows = self._list(which)
        page = await self._get(which, position=position, limit=limit)
        self._assert_page(page, rows, position + len(rows) * (position < 0), limit)

    @has_mail
    @rule(which=lists, pick=picks, offset=st.integers(-6, 6), limit=limits)
    @on_the_loop
    async def page_at_an_anchor(self, which, pick, offset, limit):
        (which, rows), message = self._list(which), one_of(self.model.messages, pick)
        id = anchor = message.id
        if which[1] == "threads":
            id, anchor = message.thread.id, (message.thread.former_ids or [message.thread.id])[-1]
        path, params = _request(which, anchor=anchor, anchor_offset=offset, limit=limit)
        response, ids = await self.me.http.get(path, params=params), [r.shown["id"] for r in rows]
        if id in ids:
            assert response.json()["anchor_position"] == ids.index(id)
            self._assert_page(response.json(), rows, ids.index(id) + offset, limit)
        else:
            assert problem_of(response) == (404, "anchor_not_found")

    @rule(which=lists, pick=picks, tz=zones, limit=limits)
    @on_the_loop
    async def page_at_a_seek(self, which, pick, tz, limit):
        which, rows = self._list(which)
        _, sort, mirrored = which
        if sort == "size":
            sought = one_of([0, 10_000, *(row.message.size for row in rows)], pick)
            seek, values = str(sought), [row.message.size for row in rows]
        elif sort in TEXT_SORTS:
            seek, sought = one_of([("ÉM", "em"), ("emile", "emile"), ("b", "b"), ("P", "p")], pick)
            values = [row.message.texts[sort][: len(sought)] for row in rows]
        else:
            seek = sought = one_of(PERIODS, pick)
            values = [_day(row.message, tz)[: len(sought)] for row in rows]
        ascends = (sort in TEXT_SORTS) != mirrored
        before = sum(value < sought if ascends else value > sought for value in values)
        self._assert_page(
            await self._get(which, seek=seek, tz=tz, limit=limit), rows, before, limit
        )

    @rule(which=lists, tz=zones)
    @on_the_loop
    async def landmarks(self, which, tz):
        which, rows = self._list(which)
        sort, (_, params) = which[1], _request(which, tz=tz)
        marks = (await self.me.get("/v1/landmarks", threads=sort == "threads", **params))["items"]
        labels = [_label(row.message, sort, tz) for row in rows]
        positions = [mark["position"] for mark in marks]
        assert positions == sorted(set(positions))
        assert positions[:1] == [0] * bool(rows)
        if len(rows) <= 4 * TINY.segment_size:
            starts = [n for n, label in enumerate(labels) if n == 0 or label != labels[n - 1]]
            assert marks == [{"position": n, "label": labels[n]} for n in starts]
        for mark in marks:  # one of a long list may be named after a row that has left
            around = labels[max(mark["position"] - 1, 0) : mark["position"] + 2]
            around = [(len(label), label) if sort == "size" else label for label in around]
            label = (len(mark["label"]), mark["label"]) if sort == "size" else mark["label"]
            assert min(around) <= label <= max(around)

    @rule(which=lists, limit=limits, forwards=st.booleans())
    @on_the_loop
    async def walk_by_cursor(self, which, limit, forwards):
        """Whatever has happened since, a cursor leads to the rows beyond the last one seen."""
        if not self.walk or self.walk[0][0] not in self.model.collections:
            which, rows = self._list(which)
            position = len(rows) // 2
            page = await self._get(which, position=position, limit=limit)
        else:
            which, page, seen = self.walk
            rows = self.model.rows(*which[:2], mirrored=which[2])
            forwards = bool(page["next"]) and (forwards or not page["previous"])
            edge = seen[-1 if forwards else 0].key
            before = sum(row.key > edge if which[2] else row.key < edge for row in rows)
            page = await self._get(
                which, cursor=page["next" if forwards else "previous"], limit=limit
            )
            if forwards:
                position = before + any(row.key == edge for row in rows)
            else:
                position, limit = max(before - limit, 0), min(limit, before)
            self.reached["cursor"] += 1
        self._assert_page(page, rows, position, limit)
        goes_on = page["items"] and (page["next"] or page["previous"])
        self.walk = (which, page, rows[position : position + limit]) if goes_on else None

    @rule(where=picks)
    @on_the_loop
    async def search(self, where):
        which, rows = self._list((where, "date", False))
        self._assert_page(await self._get(which, q="letter", limit=500), rows, 0, 500)

    def _place(self, pick):
        """Mostly a collection that has mail."""
        filled = [id for id in self.model.collections if self.model.listed(id)]
        return one_of(["all", "inbox", *filled, *filled, *self.model.collections], pick)

    def _list(self, which):
        pick, sort, mirrored = which
        collection = self._place(pick)
        return (collection, sort, mirrored), self.model.rows(collection, sort, mirrored=mirrored)

    async def _get(self, which, **more):
        path, params = _request(which, **more)
        return await self.me.get(path, **params)

    def _assert_page(self, page, rows, position, limit):
        position = min(max(position, 0), len(rows))
        assert (page["total"], page["position"]) == (len(rows), position)
        assert_shows(page["items"], [row.shown for row in rows[position : position + limit]])
        assert bool(page["previous"]) == (position > 0)
        assert bool(page["next"]) == (position + limit < len(rows))
        self.reached["several segments"] += len(rows) > 2 * TINY.segment_size


def _request(which, **params):
    collection, sort, mirrored = which
    params["in"] = collection
    if mirrored:
        params["order"] = "desc" if sort in TEXT_SORTS else "asc"
    return (
        ("/v1/threads", params) if sort == "threads" else ("/v1/messages", params | {"sort": sort})
    )


def _day(message, tz):
    return f"{message.received_at.astimezone(ZoneInfo(tz)):%Y-%m-%d}"


def _label(message, sort, tz):
    if sort in TEXT_SORTS:
        return message.texts[sort][:1].upper()
    return f"{message.size} B" if sort == "size" else _day(message, tz)[:7]

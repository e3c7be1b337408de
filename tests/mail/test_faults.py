"""Whichever call to the store fails, a change is whole or absent, and its key finishes it once."""

import time
from dataclasses import replace
from functools import partial
from itertools import product

import pytest

from mailstore.errors import OutcomeUnknown
from mailstore.mail.storage.worker import Tuning
from tests.support.api import TINY, letter, problem_of
from tests.support.faults import WRITES, FaultyEngine
from tests.support.rigs import SORTS, fill, listed, quiet_site, through, totals

FOR_GOOD = 10**6
MOST_TURNS = 100
FAULTS = {
    "refused": {},
    "answer lost": {"after": True},
    "dies before": {"times": FOR_GOOD},
    "dies after": {"after": True, "times": FOR_GOOD},
}


async def merging_delivery(me, n):
    for root in "ab":
        await me.add(letter(f"Topic {n}", Message_ID=f"<{root}@x>"), folder="sent")
    raw = letter(f"Re: Topic {n}", References="<a@x> <b@x>")
    effect = {("inbox", "total"): 1, ("all", "total"): 1, ("all", "threads"): -1}
    return {"method": "POST", "url": "/v1/messages", "content": raw}, effect


async def move(me, n):
    url = f"/v1/messages/{(await me.add(letter()))['id']}"
    effect = {("inbox", "total"): -1, ("all", "total"): -1, ("all", "threads"): -1}
    return {"method": "PATCH", "url": url, "json": {"folder": "trash"}}, effect


async def destruction(me, n):
    url = f"/v1/messages/{(await me.add(letter()))['id']}"
    effect = {("inbox", "total"): -1, ("all", "total"): -1, ("all", "threads"): -1}
    return {"method": "DELETE", "url": url}, effect


async def figures(me):
    """Counts, each of which its list bears out."""
    collections, found = await me.collections(), {}
    for id, field in (("inbox", "total"), ("all", "total"), ("all", "threads")):
        page = await me.get(
            "/v1/messages" if field == "total" else "/v1/threads", in_=id, limit=500
        )
        assert len(page["items"]) == page["total"] == collections[id][field]
        found[id, field] = page["total"]
    return found


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    ("store_url", "operation"),
    [
        *(("sqlite", operation) for operation in (merging_delivery, move, destruction)),
        pytest.param("cassandra", merging_delivery, marks=pytest.mark.cassandra),
    ],
    indirect=["store_url"],
)
async def test_change_is_whole_or_absent_whichever_call_fails(engine, operation, fault):
    faulty = FaultyEngine(engine)
    async with quiet_site(engine, tuning=TINY) as sound, quiet_site(faulty, tuning=TINY) as shaky:
        me, outcomes = await sound.person(), set()
        unlucky, n, hit_commit_point = through(shaky, me), 0, False
        for turn in range(MOST_TURNS):
            request, effect = await operation(me, turn)
            request["headers"] = {"Idempotency-Key": f"key {turn}"}
            absent = await figures(me)
            whole = {figure: absent[figure] + effect[figure] for figure in absent}
            await sound.worker.settle()

            faulty.reset()
            faulty.fail(n, **FAULTS[fault])
            first = await unlucky.http.request(**request)
            await shaky.worker.settle()
            was_hit, methods = faulty.failed, [call.method for call in faulty.calls]
            faulty.reset()

            outcomes.add(outcome := "done" if first.is_success else problem_of(first)[1])
            at_commit_point = "compare_and_set" in set(methods[n:]) - set(methods[:n])
            assert (outcome == "outcome_unknown") == (at_commit_point and fault == "dies after")
            allowed = {"done": [whole], "unavailable": [absent], "outcome_unknown": [absent, whole]}
            assert await figures(me) in allowed[outcome], (n, outcome)
            assert first.is_success or first.headers["Retry-After"]
            again = await (me, unlucky)[n % 2].http.request(**request)
            assert again.is_success, again.text
            assert await figures(me) == whole
            assert not first.is_success or first.content == again.content
            hit_commit_point |= at_commit_point
            if hit_commit_point and not was_hit:
                break
            # Which call is the n-th varies, as tokens and rulers are read only now and then. So a
            # sweep that has stepped over the commit point goes back to where it last was.
            missed = not hit_commit_point and "compare_and_set" in methods[:n]
            n = methods.index("compare_and_set") if missed else n + 1
    assert outcomes >= {"done", "unavailable"}
    assert hit_commit_point
    assert not was_hit, "the sweep has not passed the last call"
    assert ("outcome_unknown" in outcomes) == (fault == "dies after")


@pytest.mark.parametrize("times", [1, FOR_GOOD])
async def test_commit_point_that_is_lost_on_its_way_is_never_called_unavailable(engine, times):
    faulty = FaultyEngine(engine)
    async with quiet_site(faulty, tuning=replace(TINY, trust=0)) as site:
        me = await site.person()
        url = f"/v1/messages/{(await me.add(letter()))['id']}"
        await me.patch(url, {"seen": True})
        await site.worker.settle()
        faulty.reset()
        await me.patch(url, {"seen": False})
        await site.worker.settle()
        faulty.fail(
            [call.method for call in faulty.calls].index("compare_and_set"),
            times=times,
            error=OutcomeUnknown,
        )
        response = await me.http.patch(url, json={"seen": True})
        faulty.reset()
        assert response.is_success if times == 1 else problem_of(response)[1] == "outcome_unknown"
        assert (await me.get(url))["seen"] == (times == 1)


class Doomed(FaultyEngine):
    """Counts writes alone, since the reads between them vary with what a worker remembers."""

    def reset(self):
        super().reset()
        self.writes, self.at_write = 0, {}

    def __getattr__(self, method):
        if method in WRITES:
            if doom := self.at_write.get(self.writes):
                doom()
            self.writes += 1
        return super().__getattr__(method)


@pytest.mark.slow
@pytest.mark.parametrize("after", [False, True])
async def test_same_key_finishes_a_batch_of_several_commits_with_its_first_before(engine, after):
    faulty, small = Doomed(engine), Tuning(max_writes=70, patience=0.02)
    async with quiet_site(engine, tuning=Tuning(patience=0.02)) as sound:
        me = await sound.person()
        ids, outcomes = await fill(sound.store_of(me), 8), set()
        batch = {"ids": ids, "change": {"folder": "archive"}}
        put_back = partial(me.post, "/v1/batch", {"ids": ids, "change": {"folder": "inbox"}})
        async with quiet_site(faulty, tuning=small) as shaky:
            unlucky = through(shaky, me)
            expected = await unlucky.post("/v1/batch", batch)
            await shaky.worker.settle()
            await put_back()
            assert sum(call.method == "apply" for call in faulty.calls) >= 3

            for write, later in product(range(-1, faulty.writes), (0, 1)):
                request = {"json": batch, "headers": {"Idempotency-Key": f"key {write} {later}"}}
                faulty.reset()
                faulty.at_write[write] = partial(faulty.fail, later, after=after, times=FOR_GOOD)
                if write < 0:  # among the first reads
                    faulty.at_write[write]()
                first = await unlucky.http.post("/v1/batch", **request)
                await shaky.worker.settle()
                faulty.reset()
                moved = len(await listed(me, "archive"))
                outcomes.add(outcome := "done" if first.is_success else problem_of(first)[1])
                assert moved == {"done": 8, "unavailable": 0, "outcome_unknown": moved}[outcome]
                assert (await me.http.post("/v1/batch", **request)).json() == expected
                assert await totals(me) == {"archive": 8, "all": 8}
                await put_back()
    assert outcomes >= {"unavailable", "outcome_unknown"}


class Recorder(FaultyEngine):
    """Keeps each stamped write, to send it again."""

    def __init__(self, engine):
        super().__init__(engine)
        self.sent = []

    async def apply(self, *args, **kwargs):
        self.sent.append(partial(self.engine.apply, *args, **kwargs))
        await self.sent[-1]()

    async def write(self, *args, **kwargs):
        if kwargs.get("stamp"):
            self.sent.append(partial(self.engine.write, *args, **kwargs))
        await self.engine.write(*args, **kwargs)


async def everything(me):
    lists = [await me.walk(in_=id, sort=sort) for id in ("inbox", "all") for sort in SORTS]
    return lists, await me.walk("/v1/threads"), await me.collections()


async def test_old_batches_that_arrive_late_change_nothing(engine):
    recorder = Recorder(engine)
    async with quiet_site(recorder, tuning=TINY) as site:
        me = await site.person()
        ids = await fill(site.store_of(me), 30, thread_size=3)
        await me.post("/v1/batch", {"ids": ids[:25], "change": {"folder": "archive"}})
        await me.post("/v1/batch", {"ids": ids[5:15], "change": {"folder": "inbox", "seen": True}})
        await me.post("/v1/batch", {"ids": ids[10:20], "destroy": True})
        await site.worker.settle()
        truth = await everything(me)
        for send in reversed(recorder.sent):
            await send()
        async with quiet_site(engine, tuning=TINY) as fresh:
            assert await everything(through(fresh, me)) == truth


async def test_changes_keep_their_order_when_clocks_disagree(me, monkeypatch):
    id, true_time = (await me.add(letter()))["id"], time.time_ns
    for hours, folder in ((24, "archive"), (0, "inbox"), (-24, "trash"), (1, "inbox")):
        monkeypatch.setattr(time, "time_ns", lambda h=hours: true_time() + h * 3600 * 10**9)
        await me.change(id, folder=folder)
        assert await listed(me, folder) == [id]
        assert (await totals(me)).keys() - {"all"} == {folder}


async def test_store_that_is_away_gives_503_and_then_serves_again(engine):
    faulty = FaultyEngine(engine)
    async with quiet_site(faulty) as site:
        me = await site.person()
        id = (await me.add(letter()))["id"]
        paths = ["/readyz", "/v1/collections", "/v1/threads", f"/v1/messages/{id}/raw"]
        faulty.fail(0, times=FOR_GOOD)
        for path in [*paths, "/v1/events"]:
            response = await me.http.get(path)
            assert problem_of(response) == (503, "unavailable")
            assert int(response.headers["Retry-After"]) > 0
        assert (await me.http.get("/healthz")).is_success
        faulty.reset()
        for path in paths:
            assert (await me.http.get(path)).is_success

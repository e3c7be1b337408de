import asyncio
from collections import Counter

from tests.support.api import problem_of, running_site
from tests.support.servers import eventually


class StalledEngine:
    """Holds back the reading of chosen accounts' collections."""

    def __init__(self, engine):
        self.engine = engine
        self.accounts = set()
        self.stalled = 0
        self.released = asyncio.Event()

    def __getattr__(self, name):
        return getattr(self.engine, name)

    async def slice(self, table, partition, *args, **options):
        if table.name == "collections" and partition in self.accounts:
            self.stalled += 1
            await self.released.wait()
        return await self.engine.slice(table, partition, *args, **options)


async def flood(person, count):
    await person.get("/v1/account")
    return [asyncio.create_task(person.http.get("/v1/collections")) for _ in range(count)]


async def first_refusal(requests):
    async def answered():
        return [request.result() for request in requests if request.done()]

    return (await eventually(answered))[0]


async def test_busy_account_is_refused_and_does_not_starve_another(engine):
    stalling = StalledEngine(engine)
    async with running_site(stalling) as site:
        busy, calm = await site.person(), await site.person()
        stalling.accounts = {busy.account.id}
        requests = await flood(busy, 600)

        refusal = await first_refusal(requests)
        assert problem_of(refusal) == (503, "unavailable")
        assert refusal.headers["retry-after"] == "1"
        assert len(await calm.collections()) == 8
        assert stalling.stalled <= 24

        stalling.released.set()
        statuses = Counter(answer.status_code for answer in await asyncio.gather(*requests))
        assert statuses.keys() == {200, 503}
        assert len(await busy.collections()) == 8


async def test_overloaded_worker_sheds_and_recovers(engine):
    stalling = StalledEngine(engine)
    async with running_site(stalling) as site:
        people = [await site.person() for _ in range(30)]
        for person in people:
            await person.get("/v1/account")
        stalling.accounts = {person.account.id for person in people}
        requests = [
            asyncio.create_task(person.http.get("/v1/collections")) for person in people * 24
        ]

        assert problem_of(await first_refusal(requests)) == (503, "unavailable")
        assert stalling.stalled <= 96
        assert (await site.client().get("/healthz")).is_success

        stalling.released.set()
        await asyncio.gather(*requests)
        for person in people:
            assert len(await person.collections()) == 8

"""The notice that a mailbox is nearly full."""

from mailstore.accounts import lifecycle
from mailstore.engines.port import Level
from mailstore.schema.tables.tasks import TASKS
from mailstore.service.delivery import final, quota_warning
from mailstore.tasks.rows import read_state
from tests.support.api import letter
from tests.support.servers import eventually

QUOTA = 100_000


async def deliver(site, account, subject, size):
    raw = letter(subject, body="x" * size)
    await final.deliver(site.worker, account, raw, sender="ann@example.org")


async def notices(site, person):
    """How many there are, once every task that could give one has ended."""
    for id, kind, _ in await site.worker.engine.slice(TASKS, person.account.id, level=Level.QUORUM):
        if kind == quota_warning.KIND:
            await ended(site, person, id)
    return sum("90% full" in each["subject"] for each in await person.walk(in_="inbox"))


async def ended(site, person, id):
    async def has_ended():
        site.service.runner.run_soon(person.account.id, id)
        state = await read_state(site.worker.engine, person.account.id, id)
        return state and state.status != "running"

    await eventually(has_ended)


async def test_one_notice_comes_each_time_that_the_mark_is_passed(site):
    me = await site.person(quota=QUOTA)
    await deliver(site, me.account, "below", 80_000)
    assert await notices(site, me) == 0
    added = await me.add(letter("past", body="x" * 11_000))
    assert await notices(site, me) == 1
    await deliver(site, me.account, "further", 1000)
    assert await notices(site, me) == 1

    await me.delete(f"/v1/messages/{added['id']}")
    await deliver(site, me.account, "past again", 11_000)
    assert await notices(site, me) == 2


async def test_a_mailbox_that_a_lower_quota_put_past_the_mark_is_warned_once(site):
    me = await site.person()
    await deliver(site, me.account, "large", 92_000)
    account = await lifecycle.update(site.worker.engine, me.account.id, quota=QUOTA)
    for subject in ("first", "second"):
        await deliver(site, account, subject, 10)
        assert await notices(site, me) == 1

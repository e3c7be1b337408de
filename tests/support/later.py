"""Snoozed and scheduled mail, and bringing its time forward."""

import time

from msgspec.structs import replace

from mailstore.mail.commit.queue import commit
from mailstore.mail.model.summaries import rfc3339
from mailstore.mail.reads.reading import read
from mailstore.mail.writes import timers
from mailstore.service.timers import ringing
from tests.support.api import letter

YEAR = 365 * 86400
TO = {"to": [{"email": "grace@x.test"}], "subject": "Plans", "text": "Soon."}


def after(seconds):
    return rfc3339(int(time.time()) + seconds)


async def timers_of(site, me):
    return [timer for _, timer in (await read(site.store_of(me), timers.timed))[0]]


async def message(me, id):
    return await me.get(f"/v1/messages/{id}")


async def ids_in(me, collection, path="/v1/messages"):
    return [item["id"] for item in await me.walk(path, in_=collection)]


async def snoozed(me, *args, seconds=YEAR, **options):
    id = (await me.add(letter(*args), **options))["id"]
    await me.post("/v1/snoozed", {"ids": [id], "until": after(seconds)})
    return id


async def scheduled(me, **fields):
    return await me.post("/v1/send", TO | {"send_at": after(YEAR)} | fields)


async def make_due(site, me, ago=5):
    """As if the time of all of the account's timers had come, with no alarm yet."""

    async def operation(plan):
        for record, timer in await timers.timed(plan):
            await timers.set_timer(plan, record, replace(timer, at=plan.now - ago))

    await commit(site.store_of(me), operation, bulk=True)


async def ring(site, me):
    await ringing.ring(site.worker, site.service.runner, me.account.id)

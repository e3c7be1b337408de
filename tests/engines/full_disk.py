"""Scenes on a small file system, which `test_full_disk` mounts for this process alone."""

import asyncio
import base64
import os
import shutil
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from mailstore.engines.connect import open_engine
from tests.support.api import letter, problem_of, running_site
from tests.support.servers import eventually, mailstore

ADDRESS, PASSWORD = "ada@example.com", "correct horse battery"


@asynccontextmanager
async def site_on(disk):
    engine = await open_engine(str(disk / "store"))
    async with running_site(engine) as site:
        yield site
    await engine.close()


def mail(size):
    return letter(os.urandom(4).hex(), body=base64.encodebytes(os.urandom(size)).decode())


def fill(disk):
    """As another program would, to the last byte."""
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    assert shutil.disk_usage(disk).free == 0


async def add_until_refused(me, size):
    ids = []
    while (answer := await me.http.post("/v1/messages", content=mail(size))).is_success:
        ids.append(answer.json()["id"])
    assert problem_of(answer) == (503, "unavailable")
    assert "disk is full" in answer.json()["detail"]
    return ids


async def export(disk, to):
    await asyncio.to_thread(mailstore, "export", ADDRESS, to, "--store", disk / "store")
    return (to / "Inbox.mbox").read_bytes().count(b"\nSubject: ")


async def is_usable(site, me, ids):
    stranger = site.client()
    assert problem_of(await stranger.get("/readyz")) == (503, "unavailable")
    session = await stranger.post("/v1/sessions", json={"address": ADDRESS, "password": PASSWORD})
    assert session.status_code == 201, session.text
    assert {item["id"] for item in await me.walk()} == set(ids)
    assert (await me.get("/v1/messages", q="from:ann"))["total"] == len(ids)
    assert (await me.http.get(f"/v1/messages/{ids[-1]}/raw")).is_success
    assert (await me.change(ids[0], starred=True))["starred"]


async def cleaning_up_makes_room(site, me, ids):
    await me.post("/v1/batch", {"ids": ids, "destroy": True})
    assert await me.walk() == []
    await me.post("/v1/destroyed/erase", {"all": True})

    async def is_ready():
        return (await site.client().get("/readyz")).is_success

    await eventually(is_ready, seconds=20)
    await me.add(mail(300_000))


async def filled_by_mail(disk, elsewhere):
    async with site_on(disk) as site:
        me = await site.person(ADDRESS, password=PASSWORD)
        ids = await add_until_refused(me, 700_000) + await add_until_refused(me, 20_000)
        assert len(ids) > 10
        await is_usable(site, me, ids)
        assert await export(disk, elsewhere) == len(ids)
        await cleaning_up_makes_room(site, me, ids)


async def filled_by_another_program(disk, elsewhere):
    async with site_on(disk) as site:
        me = await site.person(ADDRESS, password=PASSWORD)
        ids = [(await me.add(mail(size)))["id"] for size in [6_000_000] + [500] * 20]
    fill(disk)
    assert await export(disk, elsewhere) == len(ids)
    fill(disk)
    async with site_on(disk) as site:
        me.http = site.client(me.token)
        site.people.append(me)
        fill(disk)
        ids += await add_until_refused(me, 500)
        await is_usable(site, me, ids)
        fill(disk)
        await cleaning_up_makes_room(site, me, ids)


async def offered_more_than_fits(disk, elsewhere):
    async with site_on(disk) as site:
        me = await site.person()
        assert await add_until_refused(me, 20_000_000) == []
        await me.add(mail(3_000_000))


if __name__ == "__main__":
    scene, *places = sys.argv[1:]
    asyncio.run(globals()[scene](*map(Path, places)))

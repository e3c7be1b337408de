"""The steps of an import through REST."""

from mailstore.mail.storage import ledger
from mailstore.schema.tables.writing import PARCELS
from tests.support.servers import eventually


def mbox_of(*raws):
    return b"".join(b"From a@example.org Mon Jan  1 00:00:00 2024\n%b\n" % raw for raw in raws)


async def begun(me, files, **more):
    named = [{"name": name, "size": len(data)} for name, data in files.items()]
    return await me.post("/v1/imports", {"files": named, **more})


async def started(me, files, **more):
    new, data = await begun(me, files, **more), b"".join(files.values())
    path, size = f"/v1/imports/{new['id']}", new["part_size"]
    for part in reversed(range(new["parts"])):
        content = data[part * size : (part + 1) * size]
        assert (await me.http.put(f"{path}/parts/{part}", content=content)).is_success
    await me.post(f"{path}/start", None)
    return path


async def ended(me):
    async def report():
        latest = (await me.get("/v1/imports"))["latest"]
        return latest["status"] in ("done", "failed", "cancelled") and latest

    return await eventually(report)


async def imported(me, files, **more):
    await started(me, files, **more)
    return await ended(me)


def counts(report):
    return report["status"], report["added"], report["already_there"], report["skipped"]


async def held(me):
    """All the mail, with names in place of ids."""
    collections, found = await me.collections(), []

    def path(id):
        return (*path(collections[id]["parent_id"]), collections[id]["name"]) if id else ()

    for folder in (id for id, each in collections.items() if each["kind"] == "folder"):
        for each in await me.walk(in_=folder):
            raw = (await me.http.get(f"/v1/messages/{each['id']}/raw")).content
            flags = each["seen"], each["starred"], each["received_at"]
            found.append((path(folder), raw, sorted(map(path, each["tags"])), flags))
    return sorted(found)


async def leaves_nothing(site, me, scratch):
    async def is_clear():
        parts = [blob async for blob in ledger.entries(site.store_of(me), PARCELS)]
        return not parts and not list(scratch.iterdir())

    return await eventually(is_clear)

"""An account's mail, as REST shows it."""

from collections import Counter
from datetime import datetime
from functools import partial

from mailstore.transfer.finding.sources import find, name_of
from mailstore.transfer.found import Marks
from mailstore.transfer.inbound.importing import import_mail


async def import_paths(site, person, *paths, **options):
    """What the command does, without the time that it takes to start."""
    store = site.store_of(person)
    return await import_mail(store, partial(find, paths), name=name_of(paths), **options)


async def paths(person, kind):
    """The names of every folder or tag from the top down, by id."""
    every = await person.collections()

    def path(id):
        return (*path(every[id]["parent_id"]), every[id]["name"]) if id else ()

    return {id: path(id) for id, collection in every.items() if collection["kind"] == kind}


async def summaries(person):
    return [item for name in ("all", "spam", "trash") for item in await person.walk(in_=name)]


async def raw_of(person, summary):
    return (await person.http.get(f"/v1/messages/{summary['id']}/raw")).raise_for_status().content


async def contents(person):
    """Folders, tags, and how often each (bytes, marks, received_at) occurs."""
    folders, tags = await paths(person, "folder"), await paths(person, "tag")
    messages = Counter()
    for item in await summaries(person):
        own_tags = tuple(sorted(tags[tag] for tag in item["tags"]))
        flags = (item["seen"], item["starred"], item["answered"])
        marks = Marks(folders[item["folder"]], own_tags, *flags)
        received_at = datetime.fromisoformat(item["received_at"]).timestamp()
        messages[await raw_of(person, item), marks, received_at] += 1
    return set(folders.values()), set(tags.values()), messages

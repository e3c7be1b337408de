"""The name under which mail apps knew a built-in folder on another server.

An app that has synced `Junk` would take a folder `Spam` for a new one, and download it again.
"""

from msgspec.structs import replace

from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.values import BUILT_IN, INBOX, Kind
from mailstore.mail.storage.catalog import find_named, name_keys
from mailstore.schema.tables.mail import COLLECTION_NAMES


async def keep(plan: Plan, number: int, name: str) -> None:
    """Does nothing if the folder has such a name already, or if another folder has this one."""
    if number not in BUILT_IN or number == INBOX:
        return
    folder = await plan.collection(number)
    if folder.keyword or name == folder.name:
        return
    if await find_named(plan, Kind.FOLDER, name) in (None, number):
        plan.set_collection(number, named := replace(folder, keyword=name))
        for key in name_keys(named):
            plan.put(COLLECTION_NAMES, (*key, number))

"""Topics as tags, through ordinary commits.

They are kept inside one tag, so that a later run, or one after a kill, knows which to replace.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from pyroaring import BitMap

from mailstore.errors import Conflict
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.edits import Edit
from mailstore.mail.model.values import Kind
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.bitmaps import load_set
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import collections
from mailstore.mail.writes.messages import change
from mailstore.mail.writes.steps import in_steps

PARENT = "Topics (automatic)"


async def apply(store: AccountStore, members: Mapping[str, BitMap]) -> None:
    """Makes the tags inside `PARENT` exactly these."""

    async def ensure(*path: str) -> int:
        operation = partial(collections.ensure, kind=Kind.TAG, path=path)
        number, _ = await commit(store, operation, bulk=True)
        return number

    parent = await ensure(PARENT)
    wanted = {await ensure(PARENT, name): numbers for name, numbers in members.items()}
    every, _ = await read(store, all_collections)
    for stale in {each.number for each in every if each.parent == parent} - wanted.keys():
        await _give_only_to(store, stale, BitMap())
        with suppress(Conflict):  # its owner has put other tags inside it
            await commit(store, partial(_delete_if_empty, stale), bulk=True)
    for tag, numbers in wanted.items():
        await _give_only_to(store, tag, numbers)


async def _give_only_to(store: AccountStore, tag: int, numbers: BitMap) -> None:
    held, _ = await read(store, partial(load_set, set_number=tag))
    await _edit(store, held - numbers, Edit(remove_tags=frozenset([tag])))
    await _edit(store, numbers - held, Edit(add_tags=frozenset([tag])))


async def _edit(store: AccountStore, numbers: BitMap, edit: Edit) -> None:
    async for _ in in_steps(store, numbers, lambda some, plan: change(plan, some, edit)):
        pass


async def _delete_if_empty(tag: int, plan: Plan) -> None:
    if not await load_set(plan, tag):
        await collections.retire(plan, tag)
        await collections.erase(plan, tag)

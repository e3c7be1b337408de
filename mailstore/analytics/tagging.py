"""Topics as tags, through ordinary commits.

They are kept inside one tag, so that a later run, or one after a kill, knows which to replace.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from pyroaring import BitMap

from mailstore.errors import Conflict
from mailstore.jobs.steps import in_steps
from mailstore.mailbox import collections
from mailstore.mailbox.commit import commit
from mailstore.mailbox.members import load_set
from mailstore.mailbox.messages import Edit, change
from mailstore.mailbox.model import Kind
from mailstore.mailbox.plan import Plan
from mailstore.mailbox.reading import read
from mailstore.mailbox.worker import Mailbox

PARENT = "Topics (automatic)"


async def apply(mailbox: Mailbox, members: Mapping[str, BitMap]) -> None:
    """Makes the tags inside `PARENT` exactly these."""

    async def ensure(*path: str) -> int:
        operation = partial(collections.ensure, kind=Kind.TAG, path=path)
        number, _ = await commit(mailbox, operation, bulk=True)
        return number

    parent = await ensure(PARENT)
    wanted = {await ensure(PARENT, name): numbers for name, numbers in members.items()}
    every, _ = await read(mailbox, collections.every)
    for stale in {each.number for each in every if each.parent == parent} - wanted.keys():
        await _give_only_to(mailbox, stale, BitMap())
        with suppress(Conflict):  # its owner has put other tags inside it
            await commit(mailbox, partial(_delete_if_empty, stale), bulk=True)
    for tag, numbers in wanted.items():
        await _give_only_to(mailbox, tag, numbers)


async def _give_only_to(mailbox: Mailbox, tag: int, numbers: BitMap) -> None:
    held, _ = await read(mailbox, partial(load_set, set_number=tag))
    await _edit(mailbox, held - numbers, Edit(remove_tags=frozenset([tag])))
    await _edit(mailbox, numbers - held, Edit(add_tags=frozenset([tag])))


async def _edit(mailbox: Mailbox, numbers: BitMap, edit: Edit) -> None:
    async for _ in in_steps(mailbox, numbers, lambda some, plan: change(plan, some, edit)):
        pass


async def _delete_if_empty(tag: int, plan: Plan) -> None:
    if not await load_set(plan, tag):
        await collections.retire(plan, tag)
        await collections.erase(plan, tag)

"""Changing an account's filters, as an operation on a plan."""

import secrets
from collections.abc import Callable

from msgspec.structs import replace

from mailstore.errors import TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.filters import MAX_BYTES, Filters
from mailstore.mail.storage.filters import filters_of
from mailstore.mail.storage.rows import pack
from mailstore.schema.tables.filters import FILTERS


async def current(plan: Plan) -> Filters:
    return filters_of(await plan.row(FILTERS))


async def change(plan: Plan, edit: Callable[[Filters], Filters]) -> Filters:
    """Gives them as they now are. `edit` may refuse by raising."""
    old = await current(plan)
    if (new := edit(old)) != old:
        plan.put(FILTERS, (require_fit(new),))
        plan.head = replace(plan.head, filters_revision=secrets.randbits(62) + 1)
    return new


def require_fit(filters: Filters) -> bytes:
    """Gives them as they are stored."""
    if len(packed := pack(filters)) > MAX_BYTES:
        raise TooLarge(f"An account's scripts and rules may have {MAX_BYTES:,} bytes in all.")
    return packed

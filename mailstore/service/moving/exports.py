"""Taking out all of one's mail, or a folder of it, as one download.

It is for the owner alone. A token needs `read`, which could fetch every message anyway. A session
must also be fresh, so that a moment at an unlocked screen is not enough to take everything.
"""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple

from mailstore.accounts.credentials import Bearer
from mailstore.accounts.model import Scope
from mailstore.errors import Unauthorized
from mailstore.mail.model.destroyed import subtree
from mailstore.mail.model.values import Collection, Head, Kind
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.catalog import all_collections, require_kind
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.service import sessions
from mailstore.service.access import Access
from mailstore.service.operations import reading, store_to_read
from mailstore.service.sign_in import freshness


class Export(NamedTuple):
    name: str  # for its file
    messages: int
    folders: frozenset[int] | None  # None for all


@reading(Scope.READ)
async def prepare(access: Access, store: AccountStore, folder: str | None) -> tuple[Export, Head]:
    """A folder comes with the folders inside it."""
    credential, address = access.actor.credential, access.account.address
    top = None if folder is None else access.ids.collection_number(folder)
    if isinstance(credential, Bearer) and credential.token.is_session:
        await freshness.require(access)

    async def described(snapshot: Snapshot) -> Export:
        folders = {c.number: c for c in await all_collections(snapshot) if c.kind is Kind.FOLDER}
        if top is None:
            return Export(f"{address}.zip", sum(map(_count, folders.values())), None)
        await require_kind(snapshot, Kind.FOLDER, [top])
        chosen = frozenset(subtree(folders.values(), top))
        name = f"{address} - {folders[top].name[:100]}.zip"
        return Export(name, sum(_count(folders[number]) for number in chosen), chosen)

    return await read(store, described)


async def pieces(access: Access, export: Export) -> AsyncGenerator[bytes, None]:
    """The bytes of what `prepare` has allowed. It raises if it cannot give them all."""
    async with aclosing(access.service.exporter(store_to_read(access), export.folders)) as made:
        async for piece in made:
            if not await sessions.still_holds(access):
                raise Unauthorized(sessions.BAD_TOKEN)
            yield piece


def _count(folder: Collection) -> int:
    return folder.counts.total + folder.counts.flagged_deleted

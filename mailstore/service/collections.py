"""Folders and tags."""

from typing import NamedTuple

from mailstore.accounts.model import Scope
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.idempotency_keys import IdempotencyKey, giving
from mailstore.mail.model.values import Collection, Head, Kind
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import collections
from mailstore.service.access import Access
from mailstore.service.bulk import emptying
from mailstore.service.operations import reading, writing
from mailstore.service.rendering import Rendering


class Catalog(NamedTuple):
    head: Head
    items: list[Collection]


@reading(Scope.READ, shared=True)
async def list_all(
    access: Access, store: AccountStore, rendering: Rendering[Catalog]
) -> tuple[bytes, Head]:
    async def look(snapshot: Snapshot) -> Catalog:
        return Catalog(snapshot.head, await all_collections(snapshot))

    return await rendering.of(store, look)


@writing(Scope.MODIFY, shared=True)
async def create(
    access: Access,
    store: AccountStore,
    kind: Kind,
    name: str,
    parent: int,
    once: IdempotencyKey | None = None,
) -> tuple[Collection, Head]:
    return await commit(
        store,
        lambda plan: collections.create(plan, kind, name, parent),
        once=giving(Collection, once),
    )


@writing(Scope.MODIFY, shared=True)
async def update(
    access: Access,
    store: AccountStore,
    number: int,
    *,
    name: str | None,
    parent: int | None,
    once: IdempotencyKey | None = None,
) -> tuple[Collection | None, Head]:
    """Renames or moves it. Only a caller with the right to read is given the collection."""
    changed, head = await commit(
        store,
        lambda plan: collections.update(plan, number, name=name, parent=parent),
        once=giving(Collection, once),
        bulk=True,
    )
    return changed if access.may(Scope.READ) else None, head


@writing(Scope.MODIFY, shared=True)
async def delete(
    access: Access,
    store: AccountStore,
    number: int,
    once: IdempotencyKey | None = None,
    *,
    recursive: bool = False,
) -> tuple[str | None, Head]:
    """A folder's mail goes to trash, and a tag's loses the tag. That may take a task."""
    once = giving(tuple[str, bool], once)
    if recursive:
        await emptying.delete_those_inside(store, access.service.runner, number, once)
    return await emptying.delete_collection(store, access.service.runner, number, once)

"""Destroyed mail and deleted folders, for their owner."""

from functools import partial

from mailstore.accounts.model import Scope
from mailstore.mail.model.destroyed import Choice, DeletedFolder
from mailstore.mail.model.idempotency_keys import IdempotencyKey, giving
from mailstore.mail.model.values import Head, MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.destroyed import choosing, erasing, listing, undeleting
from mailstore.service.destroyed.listing import Page as Page
from mailstore.service.messages import shown_to
from mailstore.service.operations import reading, writing


@reading(Scope.READ, shared=True)
async def list_messages(
    access: Access, store: AccountStore, *, since: int, below: int | None, limit: int
) -> tuple[Page, Head]:
    return await read(store, partial(listing.page, since, below, limit))


@reading(Scope.READ, shared=True)
async def list_folders(
    access: Access, store: AccountStore
) -> tuple[list[tuple[DeletedFolder, str]], Head]:
    return await read(store, listing.folders)


@writing(Scope.MODIFY, shared=True)
async def undelete_one(
    access: Access, store: AccountStore, number: int, once: IdempotencyKey | None = None
) -> tuple[MessageRecord, Head]:
    record, head = await undeleting.one(store, number, giving(MessageRecord, once))
    return shown_to(access, record), head


@writing(Scope.MODIFY, shared=True)
async def undelete(
    access: Access, store: AccountStore, choice: Choice, once: IdempotencyKey | None = None
) -> tuple[str, Head]:
    """Starts a task."""
    runner = access.service.runner
    return await choosing.start(undeleting.KIND, store, runner, choice, giving(str, once))


@writing(Scope.DESTROY)
async def erase(
    access: Access, store: AccountStore, choice: Choice, once: IdempotencyKey | None = None
) -> tuple[str, Head]:
    """Starts a task."""
    runner = access.service.runner
    return await choosing.start(erasing.KIND, store, runner, choice, giving(str, once))

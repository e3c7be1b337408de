"""Keeping a client in step: what has changed, and word that something has."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from mailstore.accounts.model import Scope
from mailstore.mail.model.values import AccountState, Head
from mailstore.mail.reads import changes
from mailstore.mail.reads.changes import Changes
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.operations import reading, store_to_read
from mailstore.service.sessions import still_holds, watching


@reading(Scope.READ, shared=True)
async def current_head(access: Access, store: AccountStore) -> Head:
    return await heads.current(store)


@reading(Scope.READ, shared=True)
async def changes_since(access: Access, store: AccountStore, state: str) -> Changes:
    return await changes.since(store, state)


async def watch(access: Access, *, at_least_every: float = 5) -> AsyncGenerator[AccountState]:
    """The account's state, now and whenever it moves. It ends when the access does.

    While the state stands still, it asks the store nothing.
    """
    access.require(Scope.READ)
    service, told = access.service, None
    states = service.watcher.states(store_to_read(access), at_least_every=at_least_every)
    with watching(access) as ends:
        async with aclosing(states):
            async for state in states:
                has_ended = any(end.is_set() for end in ends)
                if has_ended or (state != told and not await still_holds(access)):
                    return
                yield (told := state)

"""Idempotency for writes that do much of their work before their commit."""

from collections.abc import Awaitable
from typing import TypeVar

from mailstore.errors import MailstoreError, StoreError
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import Head
from mailstore.mail.storage.worker import AccountStore

T = TypeVar("T")


async def unless_repeated(
    store: AccountStore, once: IdempotencyKey | None, write: Awaitable[tuple[T, Head]]
) -> tuple[T, Head]:
    """Gives a repeat its first result even if `write` is refused on the way to its commit.

    The first time may itself be the reason: it destroyed the draft, or reached a limit.
    """
    try:
        return await write
    except MailstoreError as error:
        if once is None or isinstance(error, StoreError):
            raise
        refusal = error

    async def refuse(plan: Plan) -> T:
        raise refusal

    return await commit(store, refuse, once=once)

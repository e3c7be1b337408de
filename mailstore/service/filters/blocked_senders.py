"""The senders whose mail an account has sent to Spam. Each is an address, or `@domain`."""

from collections.abc import Callable

from msgspec.structs import replace

from mailstore.accounts.addresses import canonical_alias
from mailstore.accounts.model import Scope
from mailstore.errors import TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import Head
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import filters as stored
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import filters
from mailstore.service.access import Access
from mailstore.service.operations import reading, writing

MAX_BLOCKED = 2_000


@reading(Scope.READ, shared=True)
async def list_all(access: Access, store: AccountStore) -> tuple[tuple[str, ...], Head]:
    found, head = await read(store, stored.load)
    return found.blocked, head


@writing(Scope.MODIFY, shared=True)
async def block(
    access: Access, store: AccountStore, sender: str, once: IdempotencyKey | None = None
) -> Head:
    spelled = _spelled(sender)
    return await _change(store, lambda blocked: blocked | {spelled}, once)


@writing(Scope.MODIFY, shared=True)
async def unblock(
    access: Access, store: AccountStore, sender: str, once: IdempotencyKey | None = None
) -> Head:
    spelled = _spelled(sender)
    return await _change(store, lambda blocked: blocked - {spelled}, once)


def _spelled(sender: str) -> str:
    return canonical_alias(sender if "@" in sender else f"@{sender}")


async def _change(
    store: AccountStore, edit: Callable[[set[str]], set[str]], once: IdempotencyKey | None
) -> Head:
    async def operation(plan: Plan) -> None:
        blocked = tuple(sorted(edit(set((await filters.current(plan)).blocked))))
        if len(blocked) > MAX_BLOCKED:
            raise TooLarge(f"An account may block at most {MAX_BLOCKED:,} senders.")
        await filters.change(plan, lambda old: replace(old, blocked=blocked))

    _, head = await commit(store, operation, once=once)
    return head

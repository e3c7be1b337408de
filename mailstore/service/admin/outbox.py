"""The outgoing queue as an admin sees it: envelopes and reasons, but no subject and no content."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple

from mailstore.accounts import directory, domain_index, receipts
from mailstore.accounts.model import Account
from mailstore.accounts.receipts import Attempt
from mailstore.errors import Conflict, NotFound
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.admin.admins import Admin
from mailstore.service.outgoing import intervening, queue
from mailstore.service.outgoing.progress import Progress
from mailstore.tasks.rows import Task, is_task_id

Verb = Literal["retry", "release", "cancel"]

_GONE = "That message is not in the queue. It may have gone out meanwhile."
_CHANGES: dict[Verb, tuple[Callable[[AccountStore, Task], Awaitable[bool]], str]] = {
    "retry": (intervening.retry, "That message does not wait: it is held, or has left the queue."),
    "release": (queue.release, "That message is not held."),
    "cancel": (intervening.cancel, _GONE),
}


class Queued(NamedTuple):
    account: Account
    progress: Progress


class QueuePage(NamedTuple):
    items: list[Queued]
    total: int
    next: str | None  # the `after` of the next page


async def page(admin: Admin, domain: str | None, after: str, limit: int) -> QueuePage:
    """Oldest first. It reads only the accounts that have mail in the queue."""
    engine = admin.engine
    wanted = None if domain is None else (await admin.domain(domain)).name
    keys = await admin.service.backlog.queued()
    ids = list({account_id for account_id, _ in keys})
    senders = {
        account.id: account
        for account in await domain_index.for_each(ids, lambda id: directory.get(engine, id))
        if account and admin.controls(account) and wanted in (None, account.domain)
    }
    keys = [key for key in keys if key[0] in senders]
    later = [key for key in keys if key[1] > after]
    shown = later[:limit]
    found = await asyncio.gather(*(queue.look_up(engine, *key) for key in shown))
    items = [Queued(senders[id], one) for (id, _), one in zip(shown, found, strict=True) if one]
    total = len(keys) - (len(shown) - len(items))
    return QueuePage(items, total, shown[-1][1] if len(later) > limit else None)


async def change(admin: Admin, verb: Verb, reference: str, id: str, *, key: str | None) -> None:
    """`reference` names the sender, which may be a group."""
    make, refusal = _CHANGES[verb]

    async def attempt(attempt: Attempt) -> None:
        account = admin.controlled(await admin.recipient(reference))
        progress = await queue.look_up(admin.engine, account.id, id) if is_task_id(id) else None
        if progress and await make(AccountStore(admin.service.worker, account.id), progress.task):
            admin.service.runner.run_soon(account.id, id)
            await admin.record(f"outbox.{verb}", account.address, intervening.detail_of(progress))
        elif attempt.is_first:  # otherwise the first may have done it
            raise Conflict(refusal) if progress else NotFound(_GONE)

    await receipts.once(admin.engine, admin.request(key, verb, reference, id), attempt, None)

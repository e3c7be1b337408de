"""An account's destroyed mail, for an admin, who sees counts, times and folders but no content."""

from typing import Literal, NamedTuple

from mailstore.accounts import receipts
from mailstore.accounts.model import Account
from mailstore.errors import NotFound
from mailstore.mail.model.destroyed import Choice
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.summaries import rfc3339
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.admin.admins import Admin
from mailstore.service.destroyed import choosing, erasing, listing, undeleting
from mailstore.service.destroyed.listing import Overview
from mailstore.tasks.rows import TaskState, read_state, read_task

Action = Literal["undelete", "erase"]

_KINDS: dict[Action, str] = {"undelete": undeleting.KIND, "erase": erasing.KIND}


class Mailbox(NamedTuple):
    account: Account
    ids: Ids


async def mailbox(admin: Admin, reference: str) -> Mailbox:
    account = await admin.account(reference)
    head = await heads.current(_store(admin, account))
    return Mailbox(account, Ids(account.id, head.epoch))


async def overview(admin: Admin, of: Mailbox) -> Overview:
    found, _ = await read(_store(admin, of.account), listing.overview)
    return found


async def start(admin: Admin, of: Mailbox, action: Action, choice: Choice, key: str | None) -> str:
    """Gives the id of a task."""
    account, store = of.account, _store(admin, of.account)

    async def make(attempt: receipts.Attempt) -> str:
        once = IdempotencyKey(f"admin:{attempt.target}", b"", str)
        task, _ = await choosing.start(_KINDS[action], store, admin.service.runner, choice, once)
        await admin.record(f"mail.{action}", account.address, _described(choice, of.ids))
        return task

    request = admin.request(key, action, account.id, choice.folder, choice.since)
    return await receipts.once(admin.engine, request, make, str)


async def follow(admin: Admin, of: Mailbox, id: str) -> TaskState:
    """Other tasks are not an admin's business: their results can name whom mail was sent to."""
    task = await read_task(admin.engine, of.account.id, id)
    if task is None or task.kind not in _KINDS.values():
        raise NotFound("There is no such task.")
    return await read_state(admin.engine, of.account.id, id)


def _store(admin: Admin, account: Account) -> AccountStore:
    return AccountStore(admin.service.worker, account.id, quota=account.quota)


def _described(choice: Choice, ids: Ids) -> str:
    folder = [f"folder {ids.collection(choice.folder)}"] if choice.folder else []
    since = [f"since {rfc3339(choice.since)}"] if choice.since else []
    return ", ".join(folder + since) or "all"

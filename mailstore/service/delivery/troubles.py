"""Telling an account's owner that a filter could not do what it was asked to.

The delivery's commit writes a task, and the task delivers the notice. A receipt keeps that to one
notice a day for each kind of trouble, until the filters are changed.
"""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, msgpack

from mailstore.accounts import directory
from mailstore.accounts.model import Account
from mailstore.mail.commit.idempotency import TTL
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.idempotency_keys import short_hash
from mailstore.mail.storage.worker import Worker
from mailstore.mime.compose import compose
from mailstore.schema.tables.mail import RECEIPTS
from mailstore.service.delivery import final
from mailstore.service.delivery.own_notices import notice_to
from mailstore.tasks.lease import Lease
from mailstore.tasks.rows import Task, new_task, put_task
from mailstore.tasks.runner import Runner

KIND = "filter_notice"


class Trouble(Struct, frozen=True):
    kind: Literal["script", "folder", "flags", "redirect", "limit", "all"]
    text: str  # which may have words of the message, and so is not for the log
    is_operators: bool = False  # then the account's owner can do nothing about it


class Payload(Struct, frozen=True):
    texts: tuple[str, ...]
    message: str  # the id of the one that met the trouble


async def note(plan: Plan, runner: Runner, troubles: Iterable[Trouble], number: int) -> None:
    revision = plan.head.filters_revision
    texts = {
        (short_hash(f"trouble:{revision}:{each.kind}".encode()),): each.text
        for each in troubles
        if not each.is_operators
    }
    told = await plan.rows(RECEIPTS, texts)
    if news := {key: text for key, text in texts.items() if key not in told}:
        for key in news:
            plan.put(RECEIPTS, (*key, b"", plan.seq, b""), ttl=TTL)
        payload = Payload(tuple(news.values()), plan.ids.message(number))
        task = new_task(KIND, msgpack.encode(payload))
        plan.write(put_task(task))
        runner.expect(plan.account, task)


async def run(worker: Worker, lease: Lease) -> None:
    if account := await directory.get(worker.engine, lease.account):
        notice = _notice(account, lease.task)
        await final.deliver(worker, account, notice, sender="", over_quota=True)


def _notice(account: Account, task: Task) -> bytes:
    """The same bytes at every attempt, so it is stored once."""
    listed = "".join(f"    {text}\n" for text in msgpack.decode(task.payload, type=Payload).texts)
    subject = "One of your filters did not work"
    text = (
        f"A message came for {account.address}, and your filters could not do all that "
        f"they were asked to:\n\n{listed}\nThe message is not lost. Unless a filter filed it "
        "elsewhere, it is in your inbox, or in Spam if it is spam.\n\n"
        "The same may happen to further messages. You are told of it at most once a day.\n"
    )
    name = f"filters.{task.id}"
    return compose(notice_to(account, subject, text, name=name, at=task.created_at))

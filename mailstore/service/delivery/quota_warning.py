"""A notice in the inbox, once a mailbox has reached 90% of its quota.

The commit that takes it past that mark writes a task, and the task delivers the notice. So there is
one each time that the mark is crossed, and below the mark nothing is read or written. An import or
a lower quota can put a mailbox past the mark without crossing it. For those a receipt says whether
it has been warned at this quota.
"""

from msgspec import Struct, msgpack

from mailstore.accounts import directory
from mailstore.accounts.model import Account
from mailstore.engines.port import Put
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.idempotency_keys import short_hash
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.metrics import QUOTA_WARNINGS
from mailstore.mime.compose import compose
from mailstore.schema.tables.mail import RECEIPTS
from mailstore.service.delivery import final
from mailstore.service.delivery.own_notices import notice_to
from mailstore.tasks.lease import Lease
from mailstore.tasks.rows import new_task, put_task
from mailstore.tasks.runner import Runner

KIND = "quota_warning"
PERCENT = 90
LEAST_QUOTA = 10_000  # below this, the notice would itself use up the room that is left

_WARNED = (short_hash(b"warned of quota"),)


class _Payload(Struct, frozen=True):
    seq: int
    at: int
    usage_before: int
    is_first: bool  # at this quota


async def hook(runner: Runner, plan: Plan, size: int, quota: int) -> None:
    """A growth hook."""
    if quota < LEAST_QUOTA or not _is_past(plan.head.usage, quota):
        return
    warned = await plan.row(RECEIPTS, _WARNED)
    is_first = warned is None or quota < int(warned[-1])
    if is_first or not _is_past(plan.base.usage, quota):
        payload = _Payload(plan.seq, plan.now, plan.base.usage, is_first)
        task = new_task(KIND, msgpack.encode(payload))
        plan.write(put_task(task), Put(RECEIPTS, [(*_WARNED, b"", plan.seq, b"%d" % quota)]))
        runner.expect(plan.account, task)


async def run(worker: Worker, lease: Lease) -> None:
    payload = msgpack.decode(lease.task.payload, type=_Payload)
    account = await directory.get(worker.engine, lease.account)
    if account is None or account.quota is None:
        return
    # The commit may have freed room too, as one that replaces a draft does.
    head = await heads.current(AccountStore(worker, account.id))
    has_crossed = payload.is_first or not _is_past(payload.usage_before, account.quota)
    if has_crossed and _is_past(head.usage, account.quota):
        notice = _notice(account, account.quota, payload)
        await final.deliver(worker, account, notice, sender="", over_quota=True)
        QUOTA_WARNINGS.inc()


def _is_past(usage: int, quota: int) -> bool:
    return usage * 100 >= quota * PERCENT


def _notice(account: Account, quota: int, payload: _Payload) -> bytes:
    """The same bytes for every task of one commit and at every attempt, so it is stored once."""
    subject = f"Your mailbox is {PERCENT}% full"
    text = (
        f"Your mailbox {account.address} has used at least {PERCENT}% of its "
        f"{quota / 1e6:,.1f} MB.\nOnce it is full, no new mail can arrive.\n\n"
        "To make room, delete mail that you no longer need, and then empty Trash and Spam.\n"
    )
    name = f"quota.{payload.at}.{payload.seq}.{account.id}"
    return compose(notice_to(account, subject, text, name=name, at=payload.at))

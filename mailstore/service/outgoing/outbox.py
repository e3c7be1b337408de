"""The task that takes sent mail to its recipients: straight to accounts here, else to the relay.

A recipient is tried only while its recorded outcome is pending, so a kill just before an acceptance
is recorded repeats that one, and nothing loses one. The sender is told only what has been recorded,
and every attempt ends by telling what is still untold.
"""

import logging
import time
from collections import Counter
from collections.abc import Awaitable, Iterable
from contextlib import aclosing
from dataclasses import dataclass

from msgspec.structs import replace

from mailstore.accounts import directory
from mailstore.accounts.model import Account
from mailstore.errors import InvalidRequest, MailstoreError, NotFound, OverQuota, TryLater
from mailstore.mail.storage.budget import Budget
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import deliveries
from mailstore.metrics import OUTBOX_RECIPIENTS
from mailstore.service.composing import temporary_blobs
from mailstore.service.delivery.final import deliver
from mailstore.service.outgoing import notices
from mailstore.service.outgoing.progress import Envelope, Progress, progress_of, record, show
from mailstore.service.outgoing.relay import RecipientOutcome, Relay, Status, submit, without_text
from mailstore.tasks.lease import Lease, LeaseLost

log = logging.getLogger(__name__)

KIND = "send"
PATIENCE = 4 * 86400  # RFC 5321 section 4.5.4.1
WARN_AFTER = 4 * 3600
BLOB_LIFETIME = deliveries.LONGEST_WAIT
_CRASHED = "The server met an error of its own."


@dataclass(frozen=True)
class Outbox:
    """The handler. It gives up on a recipient after `patience` seconds."""

    worker: Worker
    budget: Budget
    relay: Relay | None
    patience: float = PATIENCE

    async def __call__(self, lease: Lease) -> None:
        store = AccountStore(self.worker, lease.account)
        account = await directory.get(self.worker.engine, lease.account)
        if account is None:
            raise NotFound("The account was removed.")
        if not lease.state.result:
            await record(lease)

        progress = _progress(lease)
        if progress.pending and not progress.checkpoint.held:
            if not await _succeeds(lease, self._attempt(lease, store, account)):
                await _conclude(lease, "pending", _CRASHED)
            if time.time() >= progress.waiting_since + self.patience:
                await self._give_up(lease)
        if not await _succeeds(lease, self._tell(lease, store, account)):
            raise TryLater(_CRASHED)

        progress = _progress(lease)
        if progress.pending:
            raise TryLater(progress.pending[0].detail or "")
        await temporary_blobs.discard(store, lease.task.id)
        if failed := progress.failed:
            others = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
            raise InvalidRequest(f"Not delivered to {failed[0].email}{others}. {failed[0].detail}")

    async def _attempt(self, lease: Lease, store: AccountStore, account: Account) -> None:
        progress = _progress(lease)
        envelope = progress.envelope
        if account.suspended:  # what a stolen password has queued must stop too
            await _conclude(lease, "failed", "The account was suspended.")
            return
        inside, outside = {}, []
        for email in [one.email for one in progress.pending]:
            if recipient := await directory.resolve(self.worker.engine, email):
                inside[email] = recipient
            else:
                outside.append(email)
        if inside:
            async with self.budget.for_mail(account.id, envelope.size):
                await self._deliver_here(lease, store, envelope, inside)
        if outside and self.relay is None:
            detail = "It is no account here, and this server has no relay."
            await _record(lease, [RecipientOutcome(email, "failed", detail) for email in outside])
        elif outside and self.relay:
            async with self.budget.for_relay(account.id, envelope.size):
                await _relay(lease, store, envelope, self.relay, outside)

    async def _deliver_here(
        self, lease: Lease, store: AccountStore, envelope: Envelope, recipients: dict[str, Account]
    ) -> None:
        if raw := await _load(lease, store, envelope, recipients):
            for email, recipient in recipients.items():
                await _record(lease, [await self._hand_to(recipient, email, envelope, raw)])

    async def _hand_to(
        self, recipient: Account, email: str, envelope: Envelope, raw: bytes
    ) -> RecipientOutcome:
        try:
            await deliver(self.worker, recipient, raw, sender=envelope.sender, recipient=email)
        except OverQuota:
            return RecipientOutcome(email, "failed", "Its mailbox is full.")
        except NotFound:
            return RecipientOutcome(email, "failed", "Its account was removed.")
        except MailstoreError:  # one mailbox's trouble must not hold up the other recipients
            return RecipientOutcome(email, "pending", "Its mailbox cannot take mail at the moment.")
        return RecipientOutcome(email, "sent")

    async def _give_up(self, lease: Lease) -> None:
        if pending := _progress(lease).pending:
            why = f"It was tried for {self.patience / 3600:g} hours."
            await _record(
                lease, [RecipientOutcome(o.email, "failed", f"{why} {o.detail}") for o in pending]
            )

    async def _tell(self, lease: Lease, store: AccountStore, account: Account) -> None:
        progress = _progress(lease)
        await show(store, progress)
        told = progress.checkpoint
        if failed := [one for one in progress.failed if one.email not in told.reported]:
            await self._post(account, notices.of_failure(account, progress, failed))
            told = replace(told, reported=(*told.reported, *(one.email for one in failed)))
            await record(lease, checkpoint=told)
        is_late = time.time() >= progress.waiting_since + WARN_AFTER
        if progress.pending and is_late and not told.warned:
            gives_up_at = int(progress.waiting_since + self.patience)
            await self._post(account, notices.of_delay(account, progress, gives_up_at))
            await record(lease, checkpoint=replace(told, warned=True))

    async def _post(self, account: Account, notice: bytes) -> None:
        await deliver(self.worker, account, notice, sender="", over_quota=True)


async def _relay(
    lease: Lease, store: AccountStore, envelope: Envelope, relay: Relay, emails: list[str]
) -> None:
    if raw := await _load(lease, store, envelope, emails):
        async with aclosing(submit(relay, envelope.sender, emails, raw)) as attempt:
            async for outcomes in attempt:
                await _record(lease, outcomes)


async def _load(
    lease: Lease, store: AccountStore, envelope: Envelope, emails: Iterable[str]
) -> bytes | None:
    """The message. If it has expired, it fails for `emails`."""
    raw = await temporary_blobs.load(store, lease.task.id, envelope.size)
    if raw is None:
        detail = "The message waited too long."
        await _record(lease, [RecipientOutcome(email, "failed", detail) for email in emails])
    return raw


def _progress(lease: Lease) -> Progress:
    return progress_of(lease.task, lease.state)


async def _succeeds(lease: Lease, step: Awaitable[None]) -> bool:
    """Keeps an unforeseen error from the runner, which would fail the task and tell nobody."""
    try:
        await step
    except (TryLater, LeaseLost):
        raise
    except Exception:
        log.exception("Task %s (send) crashed", lease.task.id)
        return False
    return True


async def _conclude(lease: Lease, status: Status, detail: str) -> None:
    """Gives all pending recipients one outcome."""
    await _record(
        lease, [RecipientOutcome(one.email, status, detail) for one in _progress(lease).pending]
    )


async def _record(lease: Lease, news: list[RecipientOutcome]) -> None:
    await record(lease, news)
    kinds = Counter((one.status, without_text(one.detail or "")) for one in news)
    for (status, reason), count in kinds.items():
        outcome = "deferred" if status == "pending" else status
        OUTBOX_RECIPIENTS.labels(outcome).inc(count)
        if status != "sent":
            fields = {"account": lease.account, "task": lease.task.id, "recipients": count}
            log.warning("Outgoing mail %s. %s", outcome, reason, extra={"fields": fields})

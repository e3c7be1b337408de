"""The task that takes sent mail to its recipients: straight to accounts here, else to the relay.

A recipient is tried only while its recorded outcome is pending, so a kill just before an acceptance
is recorded repeats that one, and nothing loses one. The sender is told only what has been recorded,
and every attempt ends by telling what is still untold.
"""

import logging
import time
from collections.abc import Awaitable, Iterable
from contextlib import aclosing
from dataclasses import dataclass

from msgspec.structs import replace

from mailstore.accounts import directory
from mailstore.accounts.model import Account
from mailstore.errors import InvalidRequest, MailstoreError, NotFound, OverQuota, TryLater
from mailstore.mail.storage.worker import AccountStore
from mailstore.metrics import OUTBOX_RECIPIENTS
from mailstore.service.composing import temporary_blobs
from mailstore.service.delivery import journal
from mailstore.service.delivery.arrivals import Arrival, Origin
from mailstore.service.outgoing import forwarding, notices, outcomes
from mailstore.service.outgoing.progress import Progress, progress_of, record, show
from mailstore.service.outgoing.rejections import Rejected
from mailstore.service.outgoing.relay import (
    REFUSED_BY_FILTER,
    RecipientOutcome,
    Relay,
    Status,
    submit,
    without_text,
)
from mailstore.service.outgoing.routing import Router
from mailstore.tasks.lease import Lease, LeaseLost

log = logging.getLogger(__name__)

PATIENCE = 4 * 86400  # RFC 5321 section 4.5.4.1
WARN_AFTER = 4 * 3600
_SENT_HERE = Origin(is_sent_here=True)
_CRASHED = "The server met an error of its own."


@dataclass(frozen=True)
class Outbox:
    """The handler. It gives up on a recipient after `patience` seconds."""

    router: Router
    relay: Relay | None
    patience: float = PATIENCE

    async def __call__(self, lease: Lease) -> None:
        worker = self.router.worker
        account = await directory.get(worker.engine, lease.account)
        if account is None:
            raise NotFound("The account was removed.")
        await _Send(self, lease, account, AccountStore(worker, account.id)).run()


@dataclass(frozen=True)
class _Send:
    """One attempt at one task."""

    outbox: Outbox
    lease: Lease
    account: Account
    store: AccountStore

    @property
    def progress(self) -> Progress:
        return progress_of(self.lease.task, self.lease.state)

    async def run(self) -> None:
        if not self.lease.state.result:
            await record(self.lease)

        progress = self.progress
        if progress.pending and not progress.checkpoint.held:
            if not await self._succeeds(self._attempt()):
                await self._conclude("pending", _CRASHED)
            if time.time() >= progress.waiting_since + self.outbox.patience:
                await self._give_up()
        if not await self._succeeds(self._tell()):
            raise TryLater(_CRASHED)

        progress = self.progress
        if progress.pending:
            raise TryLater(progress.pending[0].detail or "")
        await outcomes.announce(self.store, progress)
        await temporary_blobs.discard(self.store, self.lease.task.id)
        if failed := progress.failed:
            others = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
            raise InvalidRequest(f"Not delivered to {failed[0].email}{others}. {failed[0].detail}")

    async def _attempt(self) -> None:
        progress, budget = self.progress, self.store.worker.budget
        if self.account.suspended:  # what a stolen password has queued must stop too
            await self._conclude("failed", "The account was suspended.")
            return
        inside, outside = {}, []
        for email in [one.email for one in progress.pending]:
            if recipient := await directory.resolve_outgoing(self.store.engine, email):
                inside[email] = recipient
            else:
                outside.append(email)
        if inside:
            async with budget.for_mail(self.account.id, progress.envelope.size):
                await self._deliver_here(inside)
        if self.account.is_group:
            outside = await self._not_reached_otherwise(outside)
        if outside and self.outbox.relay is None:
            detail = "It is no account here, and this server has no relay."
            await self._record([RecipientOutcome(email, "failed", detail) for email in outside])
        elif outside and self.outbox.relay:
            async with budget.for_relay(self.account.id, progress.envelope.size):
                await self._relay(self.outbox.relay, outside)

    async def _deliver_here(self, recipients: dict[str, Account]) -> None:
        if raw := await self._load(recipients):
            envelope = self.progress.envelope
            origin = envelope.origin or _SENT_HERE
            for email, recipient in recipients.items():
                arrival = Arrival(raw, envelope.sender, email, origin)
                await self._record([await self._hand_to(recipient, arrival)])

    async def _hand_to(self, recipient: Account, arrival: Arrival) -> RecipientOutcome:
        email = arrival.recipient
        try:
            await self.outbox.router.route(recipient, arrival)
        except Rejected as refusal:
            return RecipientOutcome(email, "failed", f"{REFUSED_BY_FILTER} {refusal}")
        except OverQuota:
            # A forward waits for room, as the mail server would have. A sender is told at once.
            status: Status = "pending" if self.progress.envelope.origin else "failed"
            return RecipientOutcome(email, status, "Its mailbox is full.")
        except NotFound:
            return RecipientOutcome(email, "failed", "Its account was removed.")
        except MailstoreError:  # one mailbox's trouble must not hold up the other recipients
            return RecipientOutcome(email, "pending", "Its mailbox cannot take mail at the moment.")
        return RecipientOutcome(email, "sent")

    async def _not_reached_otherwise(self, members: list[str]) -> list[str]:
        engine, progress = self.store.engine, self.progress
        ours = [one for one in members if await forwarding.is_first_to(engine, progress, one)]
        if others := [one for one in members if one not in ours]:
            detail = "Another group sends it there."
            await self._record([RecipientOutcome(one, "sent", detail) for one in others])
        return ours

    async def _relay(self, relay: Relay, emails: list[str]) -> None:
        if raw := await self._load(emails):
            envelope = self.progress.envelope
            sender = await forwarding.sender_for_relay(self.store.engine, self.account, envelope)
            async with aclosing(submit(relay, sender, emails, raw)) as attempts:
                async for attempt in attempts:
                    await self._record(attempt.outcomes, attempt.queue_id)

    async def _load(self, emails: Iterable[str]) -> bytes | None:
        """The message. If it has expired, it fails for `emails`."""
        size = self.progress.envelope.size
        raw = await temporary_blobs.load(self.store, self.lease.task.id, size)
        if raw is None:
            detail = "The message waited too long."
            await self._record([RecipientOutcome(email, "failed", detail) for email in emails])
        return raw

    async def _give_up(self) -> None:
        if pending := self.progress.pending:
            why = f"It was tried for {self.outbox.patience / 3600:g} hours."
            await self._record(
                [RecipientOutcome(one.email, "failed", f"{why} {one.detail}") for one in pending]
            )

    async def _tell(self) -> None:
        progress, account = self.progress, self.account
        if progress.envelope.is_auto_reply:
            return
        await show(self.store, progress)
        told, is_forward = progress.checkpoint, progress.envelope.origin is not None
        if failed := [one for one in progress.failed if one.email not in told.reported]:
            if is_forward:
                runner = self.outbox.router.runner
                await forwarding.tell_of_failure(self.store, runner, account, progress, failed)
            else:
                await self._post(notices.of_failure(account, progress, failed))
            told = replace(told, reported=(*told.reported, *(one.email for one in failed)))
            await record(self.lease, checkpoint=told)
        is_late = time.time() >= progress.waiting_since + WARN_AFTER
        if progress.pending and is_late and not (told.warned or is_forward):
            gives_up_at = int(progress.waiting_since + self.outbox.patience)
            await self._post(notices.of_delay(account, progress, gives_up_at))
            await record(self.lease, checkpoint=replace(told, warned=True))

    async def _post(self, notice: bytes) -> None:
        """It follows the account's forward, since its owner may read mail nowhere else."""
        arrival = Arrival(notice, "", self.account.address, _SENT_HERE, is_notice=True)
        await self.outbox.router.route(self.account, arrival, is_accepted=True)

    async def _succeeds(self, step: Awaitable[None]) -> bool:
        """Keeps an unforeseen error from the runner, which would fail the task and tell nobody."""
        try:
            await step
        except (TryLater, LeaseLost):
            raise
        except Exception:
            log.exception("Task %s (send) crashed", self.lease.task.id)
            return False
        return True

    async def _conclude(self, status: Status, detail: str) -> None:
        """Gives all pending recipients one outcome."""
        pending = self.progress.pending
        await self._record([RecipientOutcome(one.email, status, detail) for one in pending])

    async def _record(self, news: list[RecipientOutcome], queue_id: str | None = None) -> None:
        envelope = (await record(self.lease, news)).envelope
        for one in news:
            outcome = "deferred" if one.status == "pending" else one.status
            OUTBOX_RECIPIENTS.labels(outcome).inc()
            journal.write(
                f"Outgoing mail {outcome}. {without_text(one.detail or '')}".rstrip(),
                is_trouble=one.status != "sent",
                account=self.account.address,
                recipient=one.email,
                sender=envelope.sender,
                message_id=envelope.message_id,
                size=envelope.size,
                outcome=outcome,
                task=self.lease.task.id,
                queue_id=queue_id if one.status == "sent" else None,
            )

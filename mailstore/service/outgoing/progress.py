"""What a send task holds: its envelope, each recipient's outcome, and what the sender knows."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct, msgpack

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.values import DeliveryStatus, Unsent
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import submissions
from mailstore.mail.writes.deliveries import LONGEST_WAIT, delivery_of, set_delivery
from mailstore.service.delivery.arrivals import Origin
from mailstore.service.outgoing.relay import RecipientOutcome
from mailstore.tasks.lease import Lease
from mailstore.tasks.rows import Task, TaskState

KIND = "send"
BLOB_LIFETIME = LONGEST_WAIT

CANCELLED = "The operator cancelled it after a restore. It may have been delivered before that."
HELD = "The operator holds it after a restore. It may have been delivered before that."


class Envelope(Struct, frozen=True):
    """The task's payload. The message is the blob that has the task's id."""

    sender: str
    recipients: tuple[str, ...]
    size: int
    subject: str
    message_id: str
    copy: str | None = None  # the id of the message in Sent
    origin: Origin | None = None  # if the account forwards the message, and did not write it
    is_filed: bool = False  # the account has kept a copy of what it forwards
    is_auto_reply: bool = False  # then nobody is told if it is delayed or fails
    scheduled: str | None = None  # the id that the message had while it was scheduled
    submission: str | None = None  # the id of the JMAP submission that sends it


class SendResult(Struct, frozen=True):
    """The task's result, which clients read."""

    recipients: list[RecipientOutcome]


class Checkpoint(Struct, frozen=True):
    reported: tuple[str, ...] = ()  # the failed recipients that a notice has named
    warned: bool = False  # of the delay
    held: bool = False
    cancelled: tuple[str, ...] = ()  # recipients, whose outcome is `failed`
    restarted_at: int = 0  # when it was last held or released, which begins the wait anew


class Progress(Struct, frozen=True):
    """A send task as it stands."""

    task: Task
    envelope: Envelope
    outcomes: list[RecipientOutcome]
    checkpoint: Checkpoint

    @property
    def waiting_since(self) -> int:
        return self.checkpoint.restarted_at or self.task.created_at

    @property
    def pending(self) -> list[RecipientOutcome]:
        return [one for one in self.outcomes if one.status == "pending"]

    @property
    def failed(self) -> list[RecipientOutcome]:
        return [one for one in self.outcomes if one.status == "failed"]

    @property
    def unsent(self) -> list[Unsent]:
        return [Unsent(o.email, self._status(o), o.detail) for o in self.failed + self.pending]

    def _status(self, outcome: RecipientOutcome) -> DeliveryStatus:
        if outcome.status == "failed":
            return "cancelled" if outcome.email in self.checkpoint.cancelled else "failed"
        return "held" if self.checkpoint.held else "delayed" if outcome.detail else "pending"


def progress_of(task: Task, state: TaskState) -> Progress:
    envelope = msgpack.decode(task.payload, type=Envelope)
    outcomes = [RecipientOutcome(recipient) for recipient in envelope.recipients]
    if state.result:
        outcomes = msgspec.json.decode(state.result, type=SendResult).recipients
    stored = state.checkpoint and msgpack.decode(state.checkpoint, type=Checkpoint)
    return Progress(task, envelope, outcomes, stored or Checkpoint())


async def record(
    lease: Lease, news: Iterable[RecipientOutcome] = (), checkpoint: Checkpoint | None = None
) -> Progress:
    """Saves both in one write."""
    known = progress_of(lease.task, lease.state).outcomes
    outcomes = list({one.email: one for one in (*known, *news)}.values())
    await lease.save(
        done=sum(one.status != "pending" for one in outcomes),
        total=len(outcomes),
        result=msgspec.json.encode(SendResult(outcomes)),
        checkpoint=msgpack.encode(checkpoint) if checkpoint else None,
    )
    return progress_of(lease.task, lease.state)


async def show(store: AccountStore, progress: Progress) -> None:
    """Puts the state on the sender's copy, and on its submission."""
    if not (copy := progress.envelope.copy):
        return
    delivery = delivery_of(len(progress.outcomes), progress.unsent)

    async def operation(plan: Plan) -> None:
        await set_delivery(plan, copy, delivery)
        if submission := progress.envelope.submission:
            await submissions.note_delivery(plan, submission, delivery)

    await commit(store, operation)

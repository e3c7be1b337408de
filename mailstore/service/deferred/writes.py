"""The writes that can be deferred. They are stored, so a new field needs a default."""

from msgspec import Struct
from msgspec.structs import replace

from mailstore.errors import InvalidRequest, NotFound
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.edits import BatchOutcome, Edit, Guard
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.preparing import PreparedMessage
from mailstore.mail.model.values import (
    INBOX,
    MAX_MESSAGE_BYTES,
    BodyRef,
    Head,
    Kind,
    MessageRecord,
    MessageState,
)
from mailstore.mail.storage.catalog import require_kind
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import messages
from mailstore.mail.writes.intake import commit_new_message
from mailstore.mail.writes.messages import Stored
from mailstore.schema.tables.deferred import PARKED_OUTCOMES
from mailstore.service.bulk import batches

OUTCOME_TTL = 30 * 24 * 3600


class Unfiltered(Struct, frozen=True):
    """What filters need to know of a message from the mail server, beside its bytes."""

    sender: str
    recipient: str
    authserv_id: str | None
    trace: int  # how many bytes delivery has put before the message
    meets_operators_script: bool


def note_done(plan: Plan, operation: str) -> None:
    """An outage can outlast the receipt, and mail must not come twice."""
    plan.put(PARKED_OUTCOMES, (operation, ""), ttl=OUTCOME_TTL)


class DeferredAddition(
    Struct, frozen=True, tag="addition", rename={"state": "filing", "gives_record": "gives_header"}
):
    state: MessageState
    received_at: int
    gives_record: bool = True  # without one, the receipt is small
    body: BodyRef | None = None  # once it is deferred
    size: int = MAX_MESSAGE_BYTES  # of the raw message, or no less
    is_checked: bool = False
    is_delivery: bool = True
    unfiltered: Unfiltered | None = None

    async def commit(
        self,
        store: AccountStore,
        prepared: PreparedMessage,
        once: IdempotencyKey | None,
        operation: str | None,
    ) -> tuple[MessageRecord | None, Head]:
        async def add(plan: Plan, body: BodyRef) -> MessageRecord | None:
            new = Stored(prepared, body, await self._state(plan), is_checked=self.is_checked)
            record = await messages.add(plan, new, quota=store.quota, delivered=self.is_delivery)
            if operation:
                note_done(plan, operation)
            return record if self.gives_record else None

        return await commit_new_message(store, prepared, add, folder=self.state.folder, once=once)

    async def _state(self, plan: Plan) -> MessageState:
        if self.body:  # it has been accepted, and can no longer be refused
            try:
                await require_kind(plan, Kind.FOLDER, [self.state.folder])
            except (NotFound, InvalidRequest):
                return replace(self.state, folder=INBOX)
        return self.state


class DeferredChange(Struct, frozen=True, tag="change"):
    number: int
    edit: Edit

    async def commit(
        self, store: AccountStore, once: IdempotencyKey | None
    ) -> tuple[MessageRecord, Head]:
        async def change(plan: Plan) -> MessageRecord:
            await plan.record(self.number)  # or a move would bring back one flagged as deleted
            await messages.change(plan, [self.number], self.edit)
            return await plan.record(self.number)

        return await commit(store, change, once=once, messages=[self.number])


class DeferredBatch(Struct, frozen=True, tag="batch"):
    numbers: list[int]  # of messages; with a collection, of threads
    collection: int | None
    edit: Edit | None  # None destroys, which is never deferred
    guard: Guard = Guard()

    async def commit(
        self, store: AccountStore, once: IdempotencyKey | None
    ) -> tuple[BatchOutcome, Head]:
        if self.collection is None:
            return await batches.on_messages(store, self.numbers, self.edit, self.guard, once)
        return await batches.on_threads(
            store, self.numbers, self.collection, self.edit, self.guard, once
        )


Deferrable = DeferredAddition | DeferredChange | DeferredBatch

"""The writes that can be parked. They are stored, so a field can only be added, with a default."""

from msgspec import Struct
from msgspec.structs import replace

from mailstore.errors import InvalidRequest, NotFound
from mailstore.jobs import batches
from mailstore.mailbox import messages
from mailstore.mailbox.arrivals import Arrival
from mailstore.mailbox.collections import require
from mailstore.mailbox.commit import commit
from mailstore.mailbox.intake import commit_arrival
from mailstore.mailbox.messages import Edit, Guard, Stored
from mailstore.mailbox.model import INBOX, Filing, Head, Header, Kind, Location
from mailstore.mailbox.plan import Plan
from mailstore.mailbox.receipts import Once
from mailstore.mailbox.worker import Mailbox
from mailstore.schema.tables.parking import PARKED_OUTCOMES

OUTCOME_TTL = 30 * 24 * 3600


class Addition(Struct, frozen=True, tag="addition"):
    filing: Filing
    received_at: int
    gives_header: bool = True  # without one, the receipt is small
    body: Location | None = None  # once it is parked

    async def commit(
        self, mailbox: Mailbox, arrival: Arrival, once: Once | None, operation: str | None
    ) -> tuple[Header | None, Head]:
        async def add(plan: Plan, body: Location) -> Header | None:
            new = Stored(arrival, body, await self._filing(plan))
            header = await messages.add(plan, new, quota=mailbox.quota, delivered=True)
            if operation:  # an outage can outlast the receipt, and mail must not come twice
                plan.put(PARKED_OUTCOMES, (operation, ""), ttl=OUTCOME_TTL)
            return header if self.gives_header else None

        return await commit_arrival(mailbox, arrival, add, once=once)

    async def _filing(self, plan: Plan) -> Filing:
        if self.body:  # it has been accepted, and can no longer be refused
            try:
                await require(plan, Kind.FOLDER, [self.filing.folder])
            except (NotFound, InvalidRequest):
                return replace(self.filing, folder=INBOX)
        return self.filing


class Change(Struct, frozen=True, tag="change"):
    number: int
    edit: Edit

    async def commit(self, mailbox: Mailbox, once: Once | None) -> tuple[Header, Head]:
        async def change(plan: Plan) -> Header:
            await messages.change(plan, [self.number], self.edit)
            return await plan.header(self.number)

        return await commit(mailbox, change, once=once, messages=[self.number])


class Batch(Struct, frozen=True, tag="batch"):
    numbers: list[int]  # of messages; with a collection, of threads
    collection: int | None
    edit: Edit | None  # None destroys, which is never parked
    guard: Guard = Guard()

    async def commit(self, mailbox: Mailbox, once: Once | None) -> tuple[batches.Outcome, Head]:
        if self.collection is None:
            return await batches.on_messages(mailbox, self.numbers, self.edit, self.guard, once)
        return await batches.on_threads(
            mailbox, self.numbers, self.collection, self.edit, self.guard, once
        )


Write = Addition | Change | Batch

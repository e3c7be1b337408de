"""What became of each scheduled message that has been sent. It is known for as long as its task."""

from msgspec import msgpack

from mailstore.engines.port import Key, Put
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.compositions import SentMessage
from mailstore.mail.model.idempotency_keys import short_hash
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.schema.tables.mail import RECEIPTS
from mailstore.tasks import marks


def note(plan: Plan, scheduled_id: str, sent: SentMessage) -> None:
    row = (*_key(scheduled_id), b"", plan.seq, msgpack.encode(sent))
    plan.write(Put(RECEIPTS, [row], ttl=marks.KEPT))


async def find(snapshot: Snapshot, scheduled_id: str) -> SentMessage | None:
    """A plan also finds one that is sent in its own commit."""
    key = _key(scheduled_id)
    writes = snapshot.blind_writes if isinstance(snapshot, Plan) else ()
    notes = (put for put in writes if isinstance(put, Put) and put.table is RECEIPTS)
    planned = (row for put in notes for row in put.rows if row[:1] == key)
    row = next(planned, None) or await snapshot.row(RECEIPTS, key)
    return msgpack.decode(row[-1], type=SentMessage) if row else None


def _key(scheduled_id: str) -> Key:
    return (short_hash(f"dispatched:{scheduled_id}".encode()),)

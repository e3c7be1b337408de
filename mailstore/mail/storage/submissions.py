"""An account's latest submissions, which are one row."""

from msgspec import msgpack

from mailstore.mail.model.submissions import Submission
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.schema.tables.submissions import SUBMISSIONS

_decode = msgpack.Decoder(list[Submission]).decode


async def load(snapshot: Snapshot) -> list[Submission]:
    """Oldest first."""
    row = await snapshot.row(SUBMISSIONS)
    return _decode(row[0]) if row else []

"""The files of an import, which wait in the store so that any worker can take or read a part.

The files are sent as one run of bytes, cut into parts of equal size, and each part is a temporary
blob. An account has one import at a time, which bounds what it can make the store hold.
"""

from contextlib import suppress
from typing import Literal

from msgspec import Struct, json, msgpack

from mailstore.errors import Conflict, StoreError
from mailstore.mail.commit.plan import Plan
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import ledger
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.imports import IMPORTS
from mailstore.schema.tables.writing import PARCELS
from mailstore.service.composing import temporary_blobs
from mailstore.tasks.marks import KEPT
from mailstore.tasks.rows import TaskState

KIND = "import"
PART_BYTES = 4 << 20
LIFETIME = 3 * 86400  # of a part

_PREFIX = "import-"

Stage = Literal["waiting", "importing", "done", "cancelled"]


class File(Struct, frozen=True):
    name: str
    size: int


class Import(Struct, frozen=True):
    id: str
    created_at: int
    files: tuple[File, ...]
    folder: int | None  # for the mail whose folder the files do not name
    task: str = ""  # once it has been started
    is_cancelled: bool = False

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def parts(self) -> int:
        return -(-self.size // PART_BYTES)

    @property
    def blobs(self) -> set[str]:
        return set(map(self.blob_of, range(self.parts)))

    def size_of(self, part: int) -> int:
        return min(PART_BYTES, self.size - part * PART_BYTES)

    def blob_of(self, part: int) -> str:
        return f"{_PREFIX}{self.id}-{part}"


class Report(Struct):
    """The result of an import's task, so far."""

    stage: Stage = "waiting"
    added: int = 0
    already_there: int = 0
    skipped: int = 0
    reasons: list[str] = []  # a sentence for each of the first that were skipped
    notes: list[str] = []

    @property
    def has_ended(self) -> bool:
        """Its task then only has the parts to discard."""
        return self.stage in ("done", "cancelled")


def report_in(state: TaskState) -> Report:
    return json.decode(state.result, type=Report) if state.result else Report()


async def latest_in(snapshot: Snapshot) -> Import | None:
    row = await snapshot.row(IMPORTS)
    return msgpack.decode(row[0], type=Import) if row else None


async def latest(store: AccountStore) -> Import | None:
    found, _ = await read(store, latest_in)
    return found


def set_latest(plan: Plan, latest: Import) -> None:
    plan.put(IMPORTS, (msgpack.encode(latest),), ttl=KEPT)


async def save_part(store: AccountStore, of: Import, part: int, data: bytes) -> None:
    await temporary_blobs.save(store, of.blob_of(part), data, ttl=LIFETIME)


async def load_part(store: AccountStore, of: Import, part: int) -> bytes:
    data = await temporary_blobs.load(store, of.blob_of(part), of.size_of(part))
    if data is None:
        raise Conflict("Part of the upload did not arrive, or has expired. Upload it again.")
    return data


async def has_every_part(store: AccountStore, of: Import) -> bool:
    return await _blobs(store) >= of.blobs


async def discard(store: AccountStore, of: Import) -> None:
    """Whatever this misses expires."""
    with suppress(StoreError):
        for blob in await _blobs(store) & of.blobs:
            await temporary_blobs.discard(store, blob)


async def discard_replaced(store: AccountStore) -> None:
    """The parts of all imports but the latest, even those that arrived after their import's end."""
    with suppress(StoreError):
        blobs = await _blobs(store)  # first, so that none is of an import after the latest
        found = await latest(store)
        for blob in blobs - found.blobs if found else blobs:
            await temporary_blobs.discard(store, blob)


async def _blobs(store: AccountStore) -> set[str]:
    return {blob async for blob, _ in ledger.entries(store, PARCELS) if blob.startswith(_PREFIX)}

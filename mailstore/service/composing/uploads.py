"""Files that wait to be attached. A message takes a copy, so every upload simply expires."""

import re
import secrets
import time

from msgspec import Struct

from mailstore.errors import NotFound, OverQuota, TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.ids import missing
from mailstore.mail.model.values import MAX_MESSAGE_BYTES, Head
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.compose_fields import media_type, one_line
from mailstore.schema.tables.writing import UPLOADS
from mailstore.service.composing import temporary_blobs
from mailstore.service.composing.repeats import unless_repeated

LIFETIME = 24 * 3600
MAX_WAITING = 1000
MAX_WAITING_BYTES = 1 << 30

_ID = re.compile(r"u[0-9a-f]{32}")


class Upload(Struct, frozen=True):
    id: str  # sorts by age, and names its blob too
    name: str
    content_type: str
    size: int

    @property
    def expires_at(self) -> int:
        return int(self.id[1:11], 16) + LIFETIME


async def add(
    store: AccountStore,
    content: bytes,
    *,
    name: str,
    content_type: str,
    once: IdempotencyKey | None = None,
) -> tuple[Upload, Head]:
    upload_id = _first_id(time.time()) + secrets.token_hex(11)
    upload = Upload(upload_id, one_line(name), media_type(content_type), len(content))

    async def operation(plan: Plan) -> Upload:
        if store.quota is not None and plan.head.usage + upload.size > store.quota:
            raise OverQuota("The file does not fit in the space that the mailbox has left.")
        plan.put(UPLOADS, (upload.id, upload.name, upload.content_type, upload.size), ttl=LIFETIME)
        return upload

    async def write() -> tuple[Upload, Head]:
        await _check_room(store, upload.size)
        await temporary_blobs.save(store, upload.id, content, ttl=LIFETIME)
        async with temporary_blobs.unless_refused(store, upload.id):
            added, head = await commit(store, operation, once=once)
        if added != upload:
            store.worker.spawn(temporary_blobs.discard(store, upload.id))
        return added, head

    return await unless_repeated(store, once, write())


async def find(store: AccountStore, upload_id: str) -> Upload:
    if _ID.fullmatch(upload_id):
        row = await store.engine.get(UPLOADS, store.account, (upload_id,), level=store.level)
        if row and (upload := Upload(*row)).expires_at > time.time():
            return upload
    raise missing("upload", upload_id)


async def load(store: AccountStore, upload: Upload) -> bytes:
    content = await temporary_blobs.load(store, upload.id, upload.size)
    if content is None:
        raise NotFound(f"The file {upload.name!r} was attached too long ago. Attach it again.")
    return content


async def _check_room(store: AccountStore, size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise TooLarge(f"An upload may have at most {MAX_MESSAGE_BYTES >> 20} MiB.")
    waiting = await store.engine.slice(
        UPLOADS,
        store.account,
        start=_first_id(time.time() - LIFETIME),  # past the expired rows, which are tombstones
        level=store.level,
        columns=("size",),
    )
    if len(waiting) >= MAX_WAITING or sum(row[0] for row in waiting) + size > MAX_WAITING_BYTES:
        raise TooLarge(
            f"An account may upload {MAX_WAITING:,} files and {MAX_WAITING_BYTES >> 30} GiB a day."
        )


def _first_id(moment: float) -> str:
    return f"u{int(moment):010x}"

"""Bytes by an id: an upload's, a message's, or those of a part of either (RFC 8620 section 6).

A part's id is that of what holds it, an underscore, and its number there.
"""

import re
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from typing import TypeVar

from mailstore.accounts.model import Scope
from mailstore.mail.model.ids import missing
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage import bodies
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.body_parts import Entities
from mailstore.mime.structure import MAX_LEVELS
from mailstore.offloading import offload
from mailstore.service import content
from mailstore.service.access import Access
from mailstore.service.composing import uploads
from mailstore.service.composing.uploads import Upload
from mailstore.service.operations import reading, writing
from mailstore.service.spool import Spool, spooled

T = TypeVar("T")

_ID = re.compile(rf"([mu][0-9a-f]+)((?:_[1-9][0-9]{{0,3}}){{0,{MAX_LEVELS // 5}}})")


def is_of_a_message(id: str) -> bool:
    """Of the whole of one, and not of a part or an upload."""
    return id.startswith("m") and "_" not in id


def require_right_to_upload(access: Access) -> None:
    access.require(Scope.SEND if access.may(Scope.SEND) else Scope.INSERT)


async def upload(access: Access, file: Spool, content_type: str) -> Upload:
    require_right_to_upload(access)
    async with access.room_for(file.size):
        return await _upload(access, file, content_type)


@writing(shared=True)
async def _upload(access: Access, store: AccountStore, file: Spool, content_type: str) -> Upload:
    added, _ = await uploads.add(store, await file.read(), name="", content_type=content_type)
    return added


async def download(access: Access, id: str) -> Spool:
    """The caller closes it."""
    if (named := _ID.fullmatch(id)) is None:
        raise missing("blob", id)
    whole, path = named[1], [int(number) for number in named[2].split("_")[1:]]
    source: Upload | MessageRecord
    if whole.startswith("u"):
        source = await _find_upload(access, whole)
    elif path:
        source, _ = await content.record_of(access, access.ids.message_number(whole))
    else:
        excerpt, _ = await content.raw_message(access, access.ids.message_number(whole))
        return excerpt.body
    async with access.room_for(source.size if isinstance(source, Upload) else source.fixed.size):
        if (data := await _load(access, source, path)) is None:
            raise missing("blob", id)
        return await spooled(data)


async def made_of(
    access: Access, records: Sequence[MessageRecord], make: Callable[[MessageRecord, bytes], T]
) -> AsyncIterator[tuple[MessageRecord, T]]:
    """A few megabytes at a time. One whose body is gone is left out."""
    for batch in bodies.batches(records):
        async with access.room_for(sum(record.fixed.size for record in batch)):
            made = await _made_of(access, batch, make)
        for each in made:
            yield each


@reading(Scope.READ, shared=True)
async def _made_of(
    access: Access,
    store: AccountStore,
    records: Sequence[MessageRecord],
    make: Callable[[MessageRecord, bytes], T],
) -> list[tuple[MessageRecord, T]]:
    raws = await bodies.load_many(store, [record.fixed.body for record in records])
    there = [(record, raw) for record, raw in zip(records, raws, strict=True) if raw is not None]
    size = sum(len(raw) for _, raw in there)
    return await offload(store.account, size, lambda: [(r, make(r, raw)) for r, raw in there])


@reading(Scope.READ, shared=True)
async def _find_upload(access: Access, store: AccountStore, id: str) -> Upload:
    return await uploads.find(store, id)


@reading(Scope.READ, shared=True)
async def _load(
    access: Access, store: AccountStore, source: Upload | MessageRecord, path: list[int]
) -> bytes | None:
    if isinstance(source, Upload):
        data = await uploads.load(store, source)
    else:
        data = await bodies.load(store, source.fixed.body)
    return await offload(store.account, len(data) * len(path), partial(_inside, data, path))


def _inside(data: bytes, path: list[int]) -> bytes | None:
    for number in path:
        entities = Entities(data)
        if number > len(entities.leaves):
            return None
        data = entities.content(entities.leaves[number - 1])
    return data

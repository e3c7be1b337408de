"""Converting one account from format 1.

1. The *fence* finishes the last old commit, and moves the head to where no old server can follow.
   It leaves the head at format 1, which no new server serves either.
2. Ordinary commits give the collections their new columns, and then each message its UID, which is
   its number. The facts of those records make the UID indexes and the new counts. A body that is
   larger than a chunk was one zstd frame, and is stored again so that it can be read by range.
3. The rows that format 1 left in `drafts` when their messages were destroyed are removed.
4. The rulers, which had a row for each segment, are packed into strips.
5. A last commit sets the format.

Each step can tell from the rows what is done, so the conversion resumes wherever it was stopped.
"""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.engines.port import Level, Put, Value
from mailstore.errors import Unavailable
from mailstore.mail.commit.attempts import log_entry
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.commit.segments import rebalance
from mailstore.mail.model.chunks import CHUNK_BYTES
from mailstore.mail.model.preparing import prepare_raw
from mailstore.mail.model.values import (
    BUILT_IN,
    DRAFTS,
    FORMAT,
    ChangeSet,
    Collection,
    Counts,
    FixedFields,
    Head,
    Kind,
    MessageRecord,
)
from mailstore.mail.storage import bodies, heads, redo, rows
from mailstore.mail.storage.catalog import keyword_key
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import collections
from mailstore.mail.writes.steps import STEP, in_steps
from mailstore.mime.line_ends import crlf_size
from mailstore.offloading import offload
from mailstore.schema.tables import writing
from mailstore.schema.tables.mail import COLLECTION_NAMES, COLLECTIONS, HEADERS, HEADS, RULERS

# Read repair copies only what is selected, and a replica can do nothing with part of a head.
HEAD = tuple(column for column in HEADS.columns if column != "redo")

_OLD_REDO = b"\x01"
_OLD_COLLECTION = 10  # columns


async def upgrade(worker: Worker, account: str, on_step: Callable[[int], None]) -> None:
    """`on_step` is told how many more message numbers have been dealt with."""
    store = AccountStore(worker, account, format=1)
    await heads.read_head(store)  # which makes one, in the new format, if there is none
    head = await _fence(store)
    if head["format"] == FORMAT:
        return
    try:
        await _convert_collections(store)
        for start in range(1, head["next_message"], STEP):
            await _convert_messages(store, start, start + STEP)
            on_step(min(STEP, head["next_message"] - start))
        await _remove_stale_drafts(store)
        await _pack_rulers(store)
        await commit(store, _finish, bulk=True)
    except Unavailable:
        if (await heads.read_head(store)).head.format != FORMAT:  # or another upgrade was quicker
            raise


async def _fence(store: AccountStore) -> dict[str, Any]:
    """Gives the head's columns once it has a format."""
    engine, account = store.engine, store.account
    while True:
        row = await engine.get(HEADS, account, level=Level.SERIAL)
        assert row is not None  # a head is never deleted
        old = dict(zip(HEADS.columns, row, strict=True))
        if old["format"]:
            return old
        if not old["removed"] and (old["applied"] or 0) < old["seq"]:
            writes = redo.decode(old["redo"], _OLD_REDO)
            await engine.apply(account, old["stamp"], writes, level=store.level)
        now, seq, operation = time.time_ns() // 1000, old["seq"] + 1, secrets.token_bytes(16)
        stamp = max(now, old["stamp"] + 1)
        logged = [] if old["removed"] else [log_entry(seq, operation, ChangeSet())]
        values: dict[str, Value] = heads.SHUT_OUT | {
            "seq": seq,
            "stamp": stamp,
            "operation": operation,
            "format": FORMAT if old["removed"] else 1,
            "first_uid_validity": now // 10**6,
            "last_uid_validity": now // 10**6,
            "redo": redo.encode(logged, 1),
        }
        expected = {"seq": old["seq"], "epoch": old["epoch"]}
        if await engine.compare_and_set(
            HEADS, account, expected=expected, values=values, level=store.level
        ):  # the next read would finish it too, but only after waiting for its writer
            await heads.send(
                store, Head(epoch=old["epoch"], seq=seq, stamp=stamp), logged, store.level
            )


async def _convert_collections(store: AccountStore) -> None:
    await heads.current(store)
    stored = await store.engine.slice(COLLECTIONS, store.account, level=store.level)
    old = BitMap(row[0] for row in stored if None in row)
    async for _ in in_steps(store, old, _convert_some_collections):
        pass


async def _convert_some_collections(numbers: Sequence[int], plan: Plan) -> None:
    keys = [(number,) for number in numbers]
    now = await plan.engine.get_many(COLLECTIONS, plan.account, keys, level=plan.level)
    for row in sorted(row for row in now if None in row):
        number, kind, name, parent, deleted, *counts = row[:_OLD_COLLECTION]
        new = Collection(number, Kind(kind), name, parent, deleted, Counts(*counts))
        if new.kind is Kind.FOLDER:
            validity = 0 if number in BUILT_IN else collections.new_uid_validity(plan)
            new = replace(new, uid_validity=validity, uid_next=plan.head.next_message)
        elif new.kind is Kind.TAG and not deleted:
            new = replace(new, keyword=await collections.free_keyword(plan, new))
            plan.put(COLLECTION_NAMES, (*keyword_key(new.keyword), number))
        plan.write(Put(COLLECTIONS, [rows.collection_row(new)]))


async def _convert_messages(store: AccountStore, start: int, end: int) -> None:
    stored = await store.engine.slice(
        HEADERS, store.account, start=start, end=end, level=store.level
    )
    old = [record for record in map(rows.record_of, stored) if not record.state.uid]
    # One whose body is lost keeps its size.
    fixed = {r.number: replace(r.fixed, crlf_size=r.fixed.size) for r in old}
    async for record, raw in bodies.load_each(store, old):
        fixed[record.number] = await _fixed_fields(store, record, raw)
    async for _ in in_steps(store, BitMap(fixed), partial(_convert_some_messages, fixed)):
        pass


async def _fixed_fields(store: AccountStore, record: MessageRecord, raw: bytes) -> FixedFields:
    old = record.fixed
    if old.size <= CHUNK_BYTES and old.body.chunks == 1:
        return replace(old, crlf_size=crlf_size(raw, 0, len(raw)))
    prepare = partial(prepare_raw, raw, received_at=old.received_at)
    prepared = await offload(store.account, len(raw), prepare)
    (body,) = await bodies.save(store, [prepared])
    return replace(old, crlf_size=prepared.crlf_size, body=body)


async def _convert_some_messages(
    fixed: dict[int, FixedFields], numbers: Sequence[int], plan: Plan
) -> None:
    for number, old in (await plan.records(numbers)).items():
        if old.fixed.body != fixed[number].body:
            plan.dropped.append(fixed[number].body if old.state.uid else old.fixed.body)
        if not old.state.uid:  # or another upgrade was quicker
            is_draft = old.state.folder == DRAFTS
            state = replace(old.state, uid=number, modseq=plan.modseq, draft=is_draft)
            plan.set_record(number, replace(old, fixed=fixed[number], state=state))


async def _remove_stale_drafts(store: AccountStore) -> None:
    stored = await store.engine.slice(writing.DRAFTS, store.account, level=store.level)

    async def remove(places: Sequence[int], plan: Plan) -> None:
        some = [stored[place][:2] for place in places]
        records = await plan.records(number for _, number in some)
        for id, number in some:
            if number not in records:
                plan.delete(writing.DRAFTS, (id,))

    async for _ in in_steps(store, BitMap(range(len(stored))), remove):
        pass


async def _pack_rulers(store: AccountStore) -> None:
    stored = await store.engine.slice(RULERS, store.account, level=store.level, columns=("view",))
    views = {view for (view,), count in Counter(stored).items() if count > 1}
    while views:
        views, _ = await commit(store, partial(rebalance, views=views), bulk=True)


async def _finish(plan: Plan) -> None:
    plan.head = replace(plan.head, format=FORMAT)

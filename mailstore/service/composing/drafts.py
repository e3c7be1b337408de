"""Drafts: an id that stays, for a message that each save replaces.

A draft exists while its message is in the Drafts folder. So moving that message to the trash
takes the draft away, and restoring it brings the draft back. Its row in `drafts` goes when the
message is destroyed. A message that came into the folder in another way is a draft under its own
id.
"""

import hashlib
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from mailstore.accounts.model import Account
from mailstore.errors import Conflict, NotFound
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.compositions import Composition, DraftFile, DraftVersion
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.ids import Ids, missing
from mailstore.mail.model.summaries import summary_json, summary_of
from mailstore.mail.model.values import DRAFTS, BodyRef, Head, MessageRecord, MessageState
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import messages
from mailstore.mail.writes.intake import commit_new_message
from mailstore.mail.writes.messages import Stored
from mailstore.mime.message import Mail
from mailstore.offloading import offload
from mailstore.schema.tables import writing
from mailstore.service.composing.composer import load_as_written, mail_of, write_out
from mailstore.service.composing.repeats import unless_repeated

_LONGEST_ID = 64


@dataclass(frozen=True, slots=True)
class Draft:
    id: str
    record: MessageRecord
    reply_to_id: str | None
    forward_id: str | None


async def find(snapshot: Snapshot, draft_id: str, versions: list[str] | None = None) -> Draft:
    """With `versions`, a draft whose message is none of them is a conflict."""
    row = await snapshot.row(writing.DRAFTS, (draft_id[:_LONGEST_ID],))
    _, number, reply_to_id, forward_id = row or ("", snapshot.ids.find_message(draft_id), "", "")
    record = (await snapshot.records([number])).get(number) if number else None
    if (
        record is None
        or record.state.folder != DRAFTS
        or record.state.deleted
        or summary_of(record.summary).draft_id not in (None, draft_id)
    ):
        raise missing("draft", draft_id)
    if versions is not None and snapshot.ids.message(record.number) not in versions:
        raise Conflict("The draft has been saved elsewhere since it was read.")
    return Draft(draft_id, record, reply_to_id or None, forward_id or None)


async def load(
    store: AccountStore, draft_id: str, versions: list[str] | None = None
) -> tuple[Draft, Mail, Head]:
    return await _with_latest(
        store, draft_id, versions, lambda _, version: load_as_written(store, version)
    )


async def save(
    store: AccountStore,
    account: Account,
    composition: Composition,
    *,
    draft_id: str | None = None,
    versions: list[str] | None = None,
    once: IdempotencyKey | None = None,
) -> tuple[DraftVersion, Head]:
    """Makes a draft, or replaces the one that `draft_id` names."""
    own_id = draft_id or f"d{secrets.token_hex(12)}"

    async def write() -> tuple[DraftVersion, Head]:
        mail = await _next_version(store, account, composition, draft_id, versions)
        written = await write_out(store, account, mail, draft_id=own_id)
        digests = await digests_of(store, written.mail)

        async def operation(plan: Plan, body: BodyRef) -> DraftVersion:
            state = MessageState(DRAFTS, seen=True, draft=True)
            if draft_id:
                old = (await find(plan, draft_id, versions)).record
                await messages.drop(plan, [old.number])
                state = replace(state, tags=old.state.tags, starred=old.state.starred)
            new = Stored(written.prepared, body, state)
            record = await messages.add(plan, new, quota=store.quota)
            links = (composition.reply_to_id or "", composition.forward_id or "")
            plan.put(writing.DRAFTS, (own_id, record.number, *links))
            return describe(plan.ids, own_id, record, written.mail, digests)

        return await commit_new_message(
            store, written.prepared, operation, folder=DRAFTS, once=once
        )

    return await unless_repeated(store, once, write())


async def delete(
    store: AccountStore,
    draft_id: str,
    *,
    versions: list[str] | None = None,
    once: IdempotencyKey | None = None,
) -> Head:
    async def destroy(plan: Plan) -> None:
        await messages.destroy(plan, [(await find(plan, draft_id, versions)).record.number])

    _, head = await commit(store, destroy, once=once)
    return head


async def drop(plan: Plan, draft_id: str, versions: list[str] | None) -> None:
    """For a draft that is being sent."""
    await messages.drop(plan, [(await find(plan, draft_id, versions)).record.number])


async def digests_of(store: AccountStore, mail: Mail) -> list[str]:
    """Of its files, by which a client tells whether another version has the same ones."""
    contents = [one.content for one in mail.attachments]
    return await offload(
        store.account,
        sum(map(len, contents)),
        lambda: [hashlib.sha256(content).hexdigest() for content in contents],
    )


def describe(
    ids: Ids, draft_id: str, record: MessageRecord, mail: Mail, digests: list[str]
) -> DraftVersion:
    version = ids.message(record.number)
    attachments = [
        DraftFile(version, one.id, one.name, one.content_type, len(one.content), one.cid, digest)
        for one, digest in zip(mail.attachments, digests, strict=True)
    ]
    return DraftVersion(draft_id, version, summary_json(ids, record), attachments)


async def _next_version(
    store: AccountStore,
    account: Account,
    composition: Composition,
    draft_id: str | None,
    versions: list[str] | None,
) -> Mail:
    if draft_id is None:
        return await mail_of(store, account, composition)

    def following(old: Draft, version: str) -> Awaitable[Mail]:
        same = (old.reply_to_id, old.forward_id) == (
            composition.reply_to_id,
            composition.forward_id,
        )
        return mail_of(store, account, composition, continues=version if same else None)

    _, mail, _ = await _with_latest(store, draft_id, versions, following)
    return mail


async def _with_latest(
    store: AccountStore,
    draft_id: str,
    versions: list[str] | None,
    use: Callable[[Draft, str], Awaitable[Mail]],
) -> tuple[Draft, Mail, Head]:
    """Starts over if a save takes the draft's message away while `use` is reading it."""
    look = partial(find, draft_id=draft_id, versions=versions)
    draft, head = await read(store, look)
    while True:
        number = draft.record.number
        try:
            return draft, await use(draft, Ids(store.account, head.epoch).message(number)), head
        except NotFound:
            draft, head = await read(store, look)
            if draft.record.number == number:
                raise

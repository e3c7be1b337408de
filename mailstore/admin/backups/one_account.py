"""Restoring one account or folder into a store that is in use, by adding what it lacks.

The mail comes as new mail does, by ordinary commits, so clients need no recovery. No progress is
saved: a run that was cut short is run again, and finds what it added.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from mailstore.accounts import directory
from mailstore.accounts.factors.store import factor_of
from mailstore.admin.backups import contents, filters, matching, owners, places
from mailstore.admin.backups.contents import Contents, Manifest, Shelf
from mailstore.admin.backups.files import Damaged
from mailstore.admin.backups.places import Tree
from mailstore.errors import OverQuota
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.preloading import preload
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.chunks import decompress
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.preparing import PreparedMessage, prepare
from mailstore.mail.model.values import BUILT_IN, NO_PARENT, TRASH, Kind, MessageRecord
from mailstore.mail.storage import bodies, heads, rows
from mailstore.mail.storage.webhooks import hooks_of
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import keeping, messages, webhooks
from mailstore.mail.writes.messages import Stored
from mailstore.mail.writes.steps import STEP, fitted
from mailstore.mime.parse import parse
from mailstore.schema.tables.factors import FACTORS
from mailstore.schema.tables.mail import COLLECTIONS, HEADERS
from mailstore.schema.tables.webhooks import WEBHOOKS
from mailstore.service.timers import ringing


@dataclass(slots=True)
class Added:
    address: str  # of the live account
    made_account: bool
    messages: int = 0
    already_there: int = 0
    made: list[str] = field(default_factory=list)  # the paths of folders and tags
    faults: list[str] = field(default_factory=list)


async def restore(
    worker: Worker,
    top: Path,
    manifest: Manifest,
    address: str,
    *,
    folder: str | None = None,
    into: str | None = None,
    dry_run: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Added:
    engine = worker.engine
    listed = await owners.find_in(manifest, engine, address)
    then, shelf = listed.account, contents.account_shelf(top, listed.account.id)
    found = await asyncio.to_thread(shelf.contents, listed.contents)
    tree, records = await asyncio.to_thread(_mail_in, shelf, found)
    scope = set(tree.every) if folder is None else tree.folder_and_below(folder)

    def is_wanted(record: MessageRecord) -> bool:
        return record.state.folder in scope

    live = await (directory.find(engine, into) if into else owners.find_live(engine, then))
    added = Added((live or then).address, made_account=live is None)
    if live is None and not dry_run:
        saved = await asyncio.to_thread(lambda: list(shelf.rows(FACTORS, found.pages)))
        factors = [each for each in map(factor_of, saved) if each.name in then.factors]
        live, added.faults = await owners.make_again(engine, then, factors)
    store = AccountStore(worker, live.id, quota=live.quota) if live else None
    lacked = wanted = list(filter(is_wanted, records))
    known = {number: number for number in (NO_PARENT, *BUILT_IN)}
    if store:
        known = await places.counterparts(store, tree, Ids(then.id, found.head.epoch))
        lacked = await matching.lacking(store, shelf, records, known, is_wanted)
        await _require_room(store, lacked)
    added.already_there = len(wanted) - len(lacked)
    # A folder whose mail has all been filed elsewhere was given up on purpose.
    unused = scope - {each for n in _named(records) & tree.every.keys() for each in tree.line(n)}
    missing = places.missing(tree, _named(lacked) | unused, known)
    added.made = [tree.path(n) for n in missing if tree.every[n].kind is not Kind.KEYWORD]
    if store is None or dry_run:
        added.messages = len(lacked)
        return added

    if added.made_account:
        for row in await asyncio.to_thread(lambda: list(shelf.rows(WEBHOOKS, found.pages))):
            await commit(store, partial(webhooks.adopt, hooks_of(row)), bulk=True)
    for number in missing:
        known[number] = await places.make(store, each := tree.every[number], known[each.parent])
    if folder is None and into is None:
        await filters.restore(store, await asyncio.to_thread(filters.saved, shelf, found), known)
    twins = await matching.kept_twins(store, shelf, lacked)
    for batch in bodies.batches(lacked):
        sound = await asyncio.to_thread(_prepared, shelf, batch, added.faults)
        await _add(store, sound, known, twins)
        added.messages += len(sound)
        on_progress(added.messages, len(lacked))
    await ringing.set_alarms(store)
    return added


def _mail_in(shelf: Shelf, found: Contents) -> tuple[Tree, list[MessageRecord]]:
    """The mail of a folder that had just been deleted was on its way to the trash."""
    tree = Tree.of(map(rows.collection_of, shelf.rows(COLLECTIONS, found.pages)))
    return tree, [
        each
        if each.state.folder in tree.every
        else replace(each, state=replace(each.state, folder=TRASH))
        for each in map(rows.record_of, shelf.rows(HEADERS, found.pages))
    ]


def _named(records: Sequence[MessageRecord]) -> set[int]:
    return {n for r in records for n in (r.state.folder, *r.state.tags, *r.state.keywords)}


async def _require_room(store: AccountStore, records: Sequence[MessageRecord]) -> None:
    size, usage = sum(r.fixed.size for r in records), (await heads.current(store)).usage
    if records and store.quota is not None and usage + size > store.quota:
        raise OverQuota(
            f"No mail was restored: the account needs a quota of {usage + size:,} bytes for it, "
            f"and has {store.quota:,}."
        )


def _prepared(
    shelf: Shelf, records: Sequence[MessageRecord], faults: list[str]
) -> list[tuple[MessageRecord, PreparedMessage]]:
    sound = []
    for record in records:
        try:
            raw = decompress(shelf.chunks(record.fixed.body))
        except Damaged as damage:
            faults.append(f"A message is left out: {damage}")
        else:
            sound.append((record, prepare(raw, parse(raw), received_at=record.fixed.received_at)))
    return sound


async def _add(
    store: AccountStore,
    found: Sequence[tuple[MessageRecord, PreparedMessage]],
    known: dict[int, int],
    twins: Mapping[int, Sequence[int]],
) -> None:
    """Their kept `twins` are erased, or an undelete would bring them back a second time."""
    saved = await bodies.save(store, [prepared for _, prepared in found])
    waiting = [
        Stored(prepared, body, places.refiled(old.state, known), is_checked=old.fixed.is_checked)
        for (old, prepared), body in zip(found, saved, strict=True)
    ]

    async def add(part: slice, plan: Plan) -> None:
        some = waiting[part]
        await preload(plan, links=[link for new in some for link in new.prepared.links.all])
        for new in some:
            await messages.add(plan, new, quota=store.quota)
        await keeping.erase([n for old, _ in found[part] for n in twins.get(old.number, ())], plan)

    async def attempt(size: int) -> None:
        await commit(store, partial(add, slice(done, done + size)), bulk=True)

    done = 0
    while done < len(waiting):
        _, size = await fitted(attempt, min(STEP, len(waiting) - done))
        done += size

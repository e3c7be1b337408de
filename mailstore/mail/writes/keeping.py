"""Keeping destroyed mail, and ceasing to, as operations on a plan."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.destroyed import CHUNK, Entry, Kept, Totals
from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage import destroyed
from mailstore.mail.storage.rows import pack
from mailstore.mail.writes import filing, superseding
from mailstore.schema.tables.mail import SHARED_BODIES
from mailstore.schema.tables.undelete import DESTROYED_INDEX, DESTROYED_MAIL
from mailstore.schema.tables.writing import DRAFTS

QUOTAS = 2  # of kept mail, beyond which mail that arrives later is not kept


async def preload(plan: Plan, records: Sequence[MessageRecord]) -> None:
    """Reads in one round most of what keeping them needs."""
    if records:
        bodies = [record.fixed.body.key for record in records]
        await asyncio.gather(destroyed.totals(plan), plan.rows(SHARED_BODIES, bodies))


async def keep(plan: Plan, records: Sequence[MessageRecord]) -> None:
    """Takes over the hold that each has on its body.

    A record need never have been filed: it needs only a number of its own, and a stored body.
    """
    if not records:
        return
    drafts = {r.number: (id,) for r in records if (id := summary_of(r.summary).draft_id)}
    totals, superseded, links = await asyncio.gather(
        destroyed.totals(plan),
        superseding.superseded(plan, records),
        plan.rows(DRAFTS, drafts.values()),
    )
    totals, entries, unkept = _bounded(plan, totals), list[Entry](), []
    for record in records:
        number, fixed, state = record.number, record.fixed, record.state
        if not plan.store.worker.undelete_days or 0 < totals.full_at <= number:
            unkept.append(record)
            continue
        place = totals.next_place + len(entries)
        entry = Entry(
            place, number, plan.seq, plan.now, state.folder, fixed.size, number in superseded
        )
        link = links.get(drafts.get(number, ()))
        kept = Kept(entry, record.summary, fixed, state, link[2:] if link else ("", ""))
        plan.put(DESTROYED_MAIL, (number, pack(fixed.body), pack(kept)))
        entries.append(entry)
    await filing.drop_bodies(plan, unkept)
    totals = replace(totals, next_place=totals.next_place + len(entries))
    set_totals(plan, _with_erased(totals, [record.number for record in unkept]))
    await edit_index(plan, come=entries)


async def take(plan: Plan, taken: Collection[Kept]) -> None:
    """The caller takes over the hold that each has on its body."""
    for kept in taken:
        plan.delete(DESTROYED_MAIL, (kept.entry.number,))
    await edit_index(plan, gone=[kept.entry for kept in taken])


async def erase(numbers: Sequence[int], plan: Plan) -> int:
    """Gives how many of them were kept. Their bodies stay noted until they have been scrubbed."""
    found = await destroyed.kept(plan, numbers)
    if found:
        await take(plan, found.values())
        holders = {kept.fixed.body: number for number, kept in found.items()}
        for body in await filing.release_bodies(plan, [k.fixed.body for k in found.values()]):
            plan.put(DESTROYED_MAIL, (holders[body], pack(body), b""))
        set_totals(plan, _with_erased(await destroyed.totals(plan), found))
    return len(found)


async def note_scrubbed(numbers: Sequence[int], plan: Plan) -> None:
    totals = await destroyed.totals(plan)
    for key in await plan.rows(DESTROYED_MAIL, [(number,) for number in numbers]):
        plan.delete(DESTROYED_MAIL, key)
    left = totals.unscrubbed - BitMap(numbers)
    set_totals(plan, replace(totals, erased=left.serialize() if left else b""))


async def edit_index(plan: Plan, *, gone: Sequence[Entry] = (), come: Sequence[Entry] = ()) -> None:
    if not (gone or come):
        return
    edits: dict[int, dict[int, Entry | None]] = defaultdict(dict)
    for entry in gone:
        edits[entry.place // CHUNK][entry.place] = None
    for entry in come:
        edits[entry.place // CHUNK][entry.place] = entry
    stored = await plan.rows(DESTROYED_INDEX, [(chunk,) for chunk in edits])
    totals = await destroyed.totals(plan)
    total, size = totals.total, totals.size
    for chunk, edited in edits.items():
        old = destroyed.entries_of(stored[chunk,][-1]) if (chunk,) in stored else []
        places = {entry.place: entry for entry in old} | edited
        new = [left for place in sorted(places) if (left := places[place])]
        total, size = total + len(new) - len(old), size + size_of(new) - size_of(old)
        if new:
            plan.put(DESTROYED_INDEX, (chunk, pack(new)))
        else:
            plan.delete(DESTROYED_INDEX, (chunk,))
    full_at = totals.full_at if size > totals.bound else 0
    set_totals(plan, replace(totals, total=total, size=size, full_at=full_at))


def set_totals(plan: Plan, totals: Totals) -> None:
    plan.put(DESTROYED_INDEX, (destroyed.TOTALS, pack(totals)))


def size_of(entries: Iterable[Entry]) -> int:
    return sum(entry.size for entry in entries)


def _bounded(plan: Plan, totals: Totals) -> Totals:
    """Nothing is ever pushed out, or whoever can add and destroy mail could erase the rest.

    What the account holds when the bound is passed is still kept, which is one more quota at most.
    A commit does not always know the quota, so the totals remember the bound.
    """
    bound = QUOTAS * plan.store.quota if plan.store.quota else totals.bound
    if not bound or totals.size <= bound:
        return replace(totals, bound=bound, full_at=0)
    return replace(totals, bound=bound, full_at=totals.full_at or plan.head.next_message)


def _with_erased(totals: Totals, numbers: Collection[int]) -> Totals:
    if not numbers:
        return totals
    erased = totals.unscrubbed | BitMap(numbers)
    erased.run_optimize()
    return replace(totals, erased=erased.serialize())

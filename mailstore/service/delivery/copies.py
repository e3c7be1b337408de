"""Filing the copies of a message that a verdict asks for, as an operation on a plan.

Only here is it known which folders exist. A copy whose folder is missing goes where the message
would have gone without filters.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from msgspec import structs

from mailstore.errors import Conflict, InvalidRequest, NotFound, TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.values import BUILT_IN, HIDDEN, TRASH, BodyRef, MessageState
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import arriving, by_uid, collections, messages
from mailstore.mail.writes.messages import Stored
from mailstore.search.storage import fresh
from mailstore.service.delivery import folder_lookup
from mailstore.service.delivery.arrivals import Incoming
from mailstore.service.delivery.decisions import Decision
from mailstore.service.delivery.troubles import Trouble
from mailstore.service.delivery.verdicts import Filing, Verdict
from mailstore.sieve.errors import quoted

_REFUSALS = (Conflict, InvalidRequest, NotFound, TooLarge)  # of a name, or of one more collection


@dataclass(slots=True)
class Filed:
    folders: list[int] = field(default_factory=list)
    troubles: list[Trouble] = field(default_factory=list)


def are_needed(verdict: Verdict, decision: Decision) -> bool:
    return decision.stays or decision.is_discarded or bool(verdict.filings)


def likely_collections(store: AccountStore, verdict: Verdict) -> list[int]:
    actions = [filing.action for filing in verdict.filings]
    flags = [*verdict.flags, *(flag for action in actions for flag in action.flags)]
    named = folder_lookup.hints(store, [action.folder for action in actions], flags)
    return [*verdict.state.tags, *named, *(BUILT_IN if actions else ())]


async def file(
    plan: Plan,
    incoming: Incoming,
    body: BodyRef,
    verdict: Verdict,
    decision: Decision,
    *,
    quota: int | None,
    but_for: Collection[int],
) -> Filed:
    """`but_for` are the folders that have the message already."""
    new = Stored(incoming.prepared, body, MessageState(), is_checked=incoming.is_checked)
    filed = Filed()
    if decision.is_discarded:
        if await arriving.discard(plan, replace(new, state=verdict.state), quota=quota):
            return filed
        states = [MessageState(TRASH, seen=True, previous_folder=incoming.folder)]
    else:
        states = await _states(plan, incoming, verdict, decision, filed.troubles)
    if not (states := [state for state in states if state.folder not in but_for]):
        plan.dropped.append(body)
        return filed
    # Only the first is announced as a delivery, so it is one that shows, if any does.
    first, *others = sorted(states, key=lambda state: state.folder in HIDDEN)
    record = await messages.add(plan, replace(new, state=first), quota=quota, delivered=True)
    for state in others:
        await arriving.add_copy(plan, record, replace(new, state=state), quota=quota)
    fresh.hand_over(plan.store, body, incoming.mail, incoming.prepared.size)
    filed.folders = [state.folder for state in (first, *others)]
    return filed


async def _states(
    plan: Plan, incoming: Incoming, verdict: Verdict, decision: Decision, troubles: list[Trouble]
) -> list[MessageState]:
    """One for each folder, however often and by whichever names it was asked for."""
    flags: dict[int, list[str]] = defaultdict(list)
    if decision.stays:
        folder = verdict.state.folder
        if not await collections.stands(plan, folder):
            troubles.append(Trouble("folder", "A rule moves mail to a folder that was deleted."))
            folder = incoming.folder
        flags[folder] += verdict.flags
    for filing in verdict.filings:
        flags[await _folder(plan, filing, troubles) or incoming.folder] += filing.action.flags
    return [
        await _marked(plan, structs.replace(verdict.state, folder=folder), names, troubles)
        for folder, names in flags.items()
    ]


async def _folder(plan: Plan, filing: Filing, troubles: list[Trouble]) -> int | None:
    try:
        with plan.all_or_nothing():
            if folder := await folder_lookup.folder_for(plan, filing.action):
                return folder
        why = "does not exist."
    except _REFUSALS as error:
        why = f"cannot be made. {error}"
    text = f"Your Sieve script files mail into {quoted(filing.action.folder)}, which {why}"
    troubles.append(Trouble("folder", text, filing.is_operators))
    return None


async def _marked(
    plan: Plan, state: MessageState, names: list[str], troubles: list[Trouble]
) -> MessageState:
    """With the rules' marks, which `state` has, and the scripts' flags."""

    async def with_both(names: list[str]) -> MessageState:
        flags = await folder_lookup.flags_for(plan, names)
        both = structs.replace(
            flags,
            seen=flags.seen or state.seen,
            starred=flags.starred or state.starred,
            keywords=tuple({*flags.keywords, *state.tags}),
        )
        return await by_uid.with_flags(plan, state, both)

    if not (names or state.tags):
        return state
    try:
        with plan.all_or_nothing():
            return await with_both(names)
    except _REFUSALS as error:
        troubles.append(Trouble("flags", f"Your Sieve script's tags cannot be set. {error}"))
        return await with_both([name for name in names if name.startswith("\\")])

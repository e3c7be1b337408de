"""One change to messages that a request names, answered with enough to undo it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from msgspec import structs

from mailstore.errors import MailstoreError, OutcomeUnknown, TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.edits import BatchOutcome, Edit, Guard
from mailstore.mail.model.facts import collections_of
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.threads import shown_members
from mailstore.mail.model.values import Head
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import messages
from mailstore.mail.writes.steps import STEP, act, fitted

MAX_THREAD_MESSAGES = 10_000
_SHARES_A_COMMIT = 50  # a batch of up to this many ids joins a group commit

# Finds the messages, and the numbers in the request that name nothing.
Chooser = Callable[[Plan], Awaitable[tuple[list[int], list[int]]]]


async def on_messages(
    store: AccountStore,
    numbers: Sequence[int],
    edit: Edit | None,
    guard: Guard,
    once: IdempotencyKey | None,
) -> tuple[BatchOutcome, Head]:
    async def choose(plan: Plan) -> tuple[list[int], list[int]]:
        found = {n: r for n, r in (await plan.records(numbers)).items() if not r.state.deleted}
        return list(found), [number for number in numbers if number not in found]

    return await _run(store, choose, edit, guard, once, bulk=len(numbers) > _SHARES_A_COMMIT)


async def on_threads(
    store: AccountStore,
    numbers: Sequence[int],
    collection: int,
    edit: Edit | None,
    guard: Guard,
    once: IdempotencyKey | None,
) -> tuple[BatchOutcome, Head]:
    async def choose(plan: Plan) -> tuple[list[int], list[int]]:
        await plan.collection(collection)
        found = {n: t for n, t in (await plan.threads(numbers)).items() if shown_members(t)}
        chosen = {
            member.number
            for thread in found.values()
            for member in thread.members
            if collection in collections_of(member)
        }
        if len(chosen) > MAX_THREAD_MESSAGES:
            raise TooLarge(
                f"The threads of a batch may hold at most {MAX_THREAD_MESSAGES:,} messages."
            )
        return sorted(chosen), [number for number in numbers if number not in found]

    guard = structs.replace(guard, collection=collection).sparing_scheduled(edit, collection)
    return await _run(store, choose, edit, guard, once, bulk=len(numbers) > 1)


async def _run(
    store: AccountStore,
    choose: Chooser,
    edit: Edit | None,
    guard: Guard,
    once: IdempotencyKey | None,
    *,
    bulk: bool,
) -> tuple[BatchOutcome, Head]:
    async def first(size: int, plan: Plan) -> BatchOutcome:
        chosen, not_found = await choose(plan)
        if edit and edit.add_tags:  # so that no later commit is refused for its tags
            for record in (await plan.records(chosen)).values():
                messages.marked(record.state, edit)
        return await step(chosen, not_found, size, plan)

    async def step(chosen: list[int], not_found: list[int], size: int, plan: Plan) -> BatchOutcome:
        effects = await act(plan, chosen[:size], edit, guard)
        skipped = {*chosen[:size]} - {effect.number for effect in effects}
        return BatchOutcome(effects, not_found, chosen[size:], tuple(sorted(skipped)))

    (whole, head), size = await fitted(
        lambda size: commit(store, partial(first, size), once=once, bulk=bulk), STEP
    )

    def further(size: int) -> Awaitable[tuple[BatchOutcome, Head]]:
        key = once and replace(once, key=f"{len(whole.rest)} left of {once.key}")
        return commit(store, partial(step, whole.rest, [], size), once=key, bulk=True)

    try:
        while whole.rest:
            (outcome, head), size = await fitted(further, size)
            whole = BatchOutcome(
                whole.effects + outcome.effects,
                whole.not_found,
                outcome.rest,
                whole.skipped + outcome.skipped,
            )
    except MailstoreError as error:
        raise OutcomeUnknown(
            f"Part of the batch is done; repeat it with the same key to finish it. {error}"
        ) from error
    return whole, head

"""One change to messages that a request names, answered with enough to undo it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from msgspec import Struct, structs

from mailstore.errors import MailstoreError, OutcomeUnknown, TooLarge
from mailstore.jobs.steps import STEP, Effect, act, fitted
from mailstore.mailbox import messages
from mailstore.mailbox.commit import commit
from mailstore.mailbox.facts import collections_of
from mailstore.mailbox.messages import Edit, Guard
from mailstore.mailbox.model import Head
from mailstore.mailbox.plan import Plan
from mailstore.mailbox.receipts import Once
from mailstore.mailbox.worker import Mailbox

MAX_IDS = 1000
MAX_THREAD_MESSAGES = 10_000
_SHARES_A_COMMIT = 50  # a batch of up to this many ids joins a group commit

# Finds the messages, and the numbers in the request that name nothing.
Chooser = Callable[[Plan], Awaitable[tuple[list[int], list[int]]]]


class Outcome(Struct, array_like=True):
    """Of a batch or one of its commits. The latter is stored, so a repeat goes on from `rest`."""

    effects: list[Effect]
    not_found: list[int]
    rest: list[int]
    skipped: tuple[int, ...] = ()


async def on_messages(
    mailbox: Mailbox, numbers: Sequence[int], edit: Edit | None, guard: Guard, once: Once | None
) -> tuple[Outcome, Head]:
    async def choose(plan: Plan) -> tuple[list[int], list[int]]:
        found = await plan.headers(numbers)
        return list(found), [number for number in numbers if number not in found]

    return await _run(mailbox, choose, edit, guard, once, bulk=len(numbers) > _SHARES_A_COMMIT)


async def on_threads(
    mailbox: Mailbox,
    numbers: Sequence[int],
    collection: int,
    edit: Edit | None,
    guard: Guard,
    once: Once | None,
) -> tuple[Outcome, Head]:
    async def choose(plan: Plan) -> tuple[list[int], list[int]]:
        await plan.collection(collection)
        found = await plan.threads(numbers)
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

    guard = structs.replace(guard, collection=collection)
    return await _run(mailbox, choose, edit, guard, once, bulk=len(numbers) > 1)


async def _run(
    mailbox: Mailbox,
    choose: Chooser,
    edit: Edit | None,
    guard: Guard,
    once: Once | None,
    *,
    bulk: bool,
) -> tuple[Outcome, Head]:
    async def first(size: int, plan: Plan) -> Outcome:
        chosen, not_found = await choose(plan)
        if edit and edit.add_tags:  # so that no later commit is refused for its tags
            for header in (await plan.headers(chosen)).values():
                messages.marked(header.filing, edit)
        return await step(chosen, not_found, size, plan)

    async def step(chosen: list[int], not_found: list[int], size: int, plan: Plan) -> Outcome:
        effects = await act(plan, chosen[:size], edit, guard)
        skipped = {*chosen[:size]} - {effect.number for effect in effects}
        return Outcome(effects, not_found, chosen[size:], tuple(sorted(skipped)))

    (whole, head), size = await fitted(
        lambda size: commit(mailbox, partial(first, size), once=once, bulk=bulk), STEP
    )

    def further(size: int) -> Awaitable[tuple[Outcome, Head]]:
        key = once and replace(once, key=f"{len(whole.rest)} left of {once.key}")
        return commit(mailbox, partial(step, whole.rest, [], size), once=key, bulk=True)

    try:
        while whole.rest:
            (outcome, head), size = await fitted(further, size)
            whole = Outcome(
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

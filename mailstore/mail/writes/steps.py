"""Cutting work on many messages into commits."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from pyroaring import BitMap

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.edits import Edit, Effect, Guard, wordless
from mailstore.mail.model.values import MessageState
from mailstore.mail.storage.redo import PlanTooLarge
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import messages

T = TypeVar("T")

STEP = 400  # messages; most changes to this many fit one commit


async def act(plan: Plan, numbers: Sequence[int], edit: Edit | None, guard: Guard) -> list[Effect]:
    """Edits, or with no edit destroys, those of the messages that `guard` admits."""
    admitted = [n for n, r in (await plan.records(numbers)).items() if guard.admits(r.state)]
    if edit is None:
        destroyed = await messages.destroy(plan, admitted)
        return [Effect(old.number, wordless(old.state)) for old in destroyed]
    before, after = await messages.change(plan, admitted, edit), await plan.records(admitted)
    return [_effect(old.number, old.state, after[old.number].state) for old in before]


def _effect(number: int, old: MessageState, new: MessageState) -> Effect:
    return Effect(number, wordless(old if new.timer else messages.untimed(old)), wordless(new))


async def fitted(attempt: Callable[[int], Awaitable[T]], size: int) -> tuple[T, int]:
    """Halves `size` until `attempt` fits a commit. Gives its result, and that size."""
    while True:
        try:
            return await attempt(size), size
        except PlanTooLarge:
            if size == 1:
                raise
            size //= 2


async def in_steps(
    store: AccountStore, numbers: BitMap, operation: Callable[[Sequence[int], Plan], Awaitable[T]]
) -> AsyncIterator[tuple[T, Sequence[int]]]:
    """Commits `operation` on ascending runs of `numbers`, and gives each result with its run."""
    done, size = 0, STEP

    async def step(size: int) -> tuple[T, Sequence[int]]:
        run = list(numbers[done : done + size])
        result, _ = await commit(store, partial(operation, run), bulk=True)
        return result, run

    while done < len(numbers):
        (result, run), size = await fitted(step, size)
        done, size = done + len(run), min(size + size // 8 + 1, STEP)
        yield result, run

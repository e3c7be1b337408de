"""Cutting work on many messages into commits."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from msgspec import Struct
from pyroaring import BitMap

from mailstore.mailbox import messages
from mailstore.mailbox.commit import commit
from mailstore.mailbox.messages import Edit, Guard
from mailstore.mailbox.model import Filing
from mailstore.mailbox.plan import Plan
from mailstore.mailbox.redo import PlanTooLarge
from mailstore.mailbox.worker import Mailbox

T = TypeVar("T")

STEP = 400  # messages; most changes to this many fit one commit


class Effect(Struct, frozen=True, array_like=True):
    number: int
    before: Filing
    after: Filing | None = None  # None if it was destroyed

    @property
    def is_alteration(self) -> bool:
        return self.before != self.after


async def act(plan: Plan, numbers: Sequence[int], edit: Edit | None, guard: Guard) -> list[Effect]:
    """Edits, or with no edit destroys, those of the messages that `guard` admits."""
    admitted = [n for n, h in (await plan.headers(numbers)).items() if guard.admits(h.filing)]
    if edit is None:
        return [Effect(old.number, old.filing) for old in await messages.destroy(plan, admitted)]
    before, after = await messages.change(plan, admitted, edit), await plan.headers(admitted)
    return [Effect(old.number, old.filing, after[old.number].filing) for old in before]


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
    mailbox: Mailbox, numbers: BitMap, operation: Callable[[Sequence[int], Plan], Awaitable[T]]
) -> AsyncIterator[tuple[T, Sequence[int]]]:
    """Commits `operation` on ascending runs of `numbers`, and gives each result with its run."""
    done, size = 0, STEP

    async def step(size: int) -> tuple[T, Sequence[int]]:
        run = list(numbers[done : done + size])
        result, _ = await commit(mailbox, partial(operation, run), bulk=True)
        return result, run

    while done < len(numbers):
        (result, run), size = await fitted(step, size)
        done, size = done + len(run), min(size + size // 8 + 1, STEP)
        yield result, run

"""The right to run a task, for a while.

Every write of a task's state is a compare-and-set on its version. So once another worker has
taken the task, the old holder can record nothing more, whatever its clock says.
"""

import asyncio
import secrets
import time
from dataclasses import asdict, replace
from typing import Any, Self

from mailstore.engines.port import Engine, Level
from mailstore.errors import StoreError
from mailstore.schema.tables.tasks import TASK_STATES
from mailstore.tasks.rows import RELEASED, Status, Task, TaskState, read_state
from mailstore.tasks.wakeups import try_to_note


class LeaseLost(Exception):
    """Another worker may be running the task. Handlers let this pass."""


class Lease:
    """What a handler is given: its task, where the last attempt got to, and `save`."""

    def __init__(
        self, engine: Engine, account: str, task: Task, state: TaskState, term: int
    ) -> None:
        self.account = account
        self.task = task
        self.state = state
        self._engine = engine
        self._term = term
        self._holder = secrets.token_hex(8)
        self._ends = time.monotonic() + term
        self._writing = asyncio.Lock()

    @classmethod
    async def take(
        cls, engine: Engine, account: str, task: Task, state: TaskState, term: int
    ) -> Self | None:
        """None if the task is no longer in `state`."""
        lease = cls(engine, account, task, state, term)
        try:
            await lease._extend(attempts=state.attempts + 1)
        except LeaseLost:
            return None
        return lease

    async def save(
        self,
        *,
        done: int | None = None,
        total: int | None = None,
        checkpoint: bytes | None = None,
        result: bytes | None = None,
    ) -> None:
        """Records progress durably. The next attempt finds it in `state`."""
        given = {"done": done, "total": total, "checkpoint": checkpoint, "result": result}
        changes: dict[str, Any] = {name: new for name, new in given.items() if new is not None}
        if done is not None and done > self.state.done:
            changes |= {"attempts": 1, "error": ""}
        await self._write(changes)

    async def keep(self) -> None:
        """Renews the lease until cancelled, or raises `LeaseLost` no later than it ends."""
        try:
            while True:
                await asyncio.sleep(self._term / 3)
                async with asyncio.timeout(self._ends - time.monotonic()):
                    await self._extend()
        except TimeoutError:
            raise LeaseLost from None

    async def release(self, due: float, error: str) -> None:
        await self._note(due)
        await self._write({"due": int(due), "error": error, "holder": self._holder + RELEASED})

    async def finish(self, status: Status, error: str = "") -> None:
        await self._write({"status": status, "error": error, "checkpoint": b""})

    async def _extend(self, **changes: int) -> None:
        ends = time.monotonic() + self._term
        due = int(time.time()) + self._term + 1
        await self._note(due)
        await self._write({"due": due, **changes})
        self._ends = ends

    async def _note(self, due: float) -> None:
        """The sweep stands in for a missing note."""
        await try_to_note(self._engine, self.account, self.task.id, due)

    async def _write(self, changes: dict[str, Any]) -> None:
        """Keeps trying for as long as the lease lasts: a lost record means repeated work."""
        async with self._writing:
            while True:
                try:
                    if await self._swap(changes):
                        return
                except StoreError:
                    if time.monotonic() > self._ends:
                        raise LeaseLost from None
                    await asyncio.sleep(0.5)

    async def _swap(self, changes: dict[str, Any]) -> bool:
        version = self.state.version
        taken = replace(self.state, version=version + 1, holder=self._holder)
        wanted = replace(taken, **changes)
        if await self._engine.compare_and_set(
            TASK_STATES,
            self.account,
            (self.task.id,),
            expected={"version": version} if version else None,
            values=asdict(wanted),
            level=Level.QUORUM,
        ):
            self.state = wanted
            return True
        # The write that won may be one of ours whose answer was lost.
        found = await read_state(self._engine, self.account, self.task.id, Level.SERIAL)
        if found.holder.removesuffix(RELEASED) != self._holder:
            raise LeaseLost
        self.state = found
        return found == wanted

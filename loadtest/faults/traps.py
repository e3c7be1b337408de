"""Dying or freezing at a chosen step of a commit, where a kill at a random moment seldom falls.

The harness writes the step into a server's file and sends it a signal. The server deletes the file
if it reaches that step, and suffers all the same if it does not within a few seconds.
"""

import asyncio
import os
import signal
import threading
from collections.abc import Awaitable, Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from loadtest.faults.sandbox import SCRATCH
from mailstore.engines.port import Engine
from mailstore.schema.tables.mail import HEADS

DIE, FREEZE = signal.SIGUSR1, signal.SIGUSR2

_WITHOUT_A_COMMIT_SECONDS = 4  # there may be no quorum to commit with
_ANSWER_SECONDS = 0.05  # for the answer to leave, and the next requests to come


class Moment(StrEnum):
    PLANNED = "before its compare-and-set"
    DECIDED = "before its answer"
    ANSWERED = "after its answer, before its batch"
    SENT = "after its batch, before its mark"


def file_of(pid: int) -> Path:
    return SCRATCH / f"trap{pid}"


class Trap:
    def __init__(self) -> None:
        self._file = file_of(os.getpid())
        self._armed: dict[Moment, tuple[int, threading.Timer]] = {}
        signal.signal(DIE, partial(self._arm, signal.SIGKILL))
        signal.signal(FREEZE, partial(self._arm, signal.SIGSTOP))

    def around(self, open_engine: Callable[..., Awaitable[Engine]]) -> Callable[..., Any]:
        async def open_trapped(*args: Any, **options: Any) -> Engine:
            engine = await open_engine(*args, **options)
            decide = partial(self._decide, engine.compare_and_set)
            patch.object(engine, "compare_and_set", decide).start()
            patch.object(engine, "apply", partial(self._apply, engine.apply)).start()
            return engine

        return open_trapped

    async def _decide(
        self, decide: Callable[..., Awaitable[bool]], table: object, *args: Any, **options: Any
    ) -> bool:
        is_commit = table is HEADS and options["expected"] is not None
        if is_commit:
            self._spring(Moment.PLANNED)
        won = await decide(table, *args, **options)
        if is_commit and won:
            self._spring(Moment.DECIDED)
        return won

    async def _apply(
        self, apply: Callable[..., Awaitable[None]], *args: Any, **options: Any
    ) -> None:
        if Moment.ANSWERED in self._armed:
            await asyncio.sleep(_ANSWER_SECONDS)
            self._spring(Moment.ANSWERED)
        await apply(*args, **options)
        self._spring(Moment.SENT)

    def _arm(self, effect: int, *_: object) -> None:
        moment = Moment(self._file.read_text())
        timer = threading.Timer(_WITHOUT_A_COMMIT_SECONDS, self._spring, (moment, False))
        self._armed[moment] = (effect, timer)
        timer.start()

    def _spring(self, moment: Moment, is_reached: bool = True) -> None:
        if armed := self._armed.pop(moment, None):
            effect, timer = armed
            timer.cancel()
            if is_reached:
                self._file.unlink()
            signal.raise_signal(effect)

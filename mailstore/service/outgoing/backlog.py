"""Knows the outgoing queue of the whole store, for the metrics, the log and the admins.

A worker follows the wake-ups: one is noted before a task is made and whenever its lease is taken,
so each change has a wake-up just after it. It starts with those that are not yet dealt with and
those still to come, among which every queued message has one. The sweep renews any that are lost.
"""

import asyncio
import logging
import time
from contextlib import suppress
from typing import NamedTuple

from mailstore.engines.port import Engine
from mailstore.errors import StoreError
from mailstore.metrics import OUTBOX_MESSAGES, OUTBOX_OLDEST_SECONDS
from mailstore.service.outgoing import queue
from mailstore.service.outgoing.progress import Progress
from mailstore.tasks import wakeups
from mailstore.tasks.runner import LONGEST_BACK_OFF, TERM

log = logging.getLogger(__name__)

INTERVAL = 5
STUCK = 900  # seconds of waiting from which the log tells of the queue, and how often it does
_UNHEARD = 2 * LONGEST_BACK_OFF  # so long without a wake-up, a message may have lost its last one
_AHEAD = TERM + wakeups.NOTICE  # the wake-up for a change that is made now is no further off


class _Entry(NamedTuple):
    held: bool
    waiting_since: int
    read_at: float


class Backlog:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._entries: dict[tuple[str, str], _Entry] = {}
        self._walked: int | None = None
        self._following = asyncio.Lock()
        self._logged_at = 0.0

    async def queued(self) -> list[tuple[str, str]]:
        """The account and task of each message that is in the queue now, oldest first."""
        async with self._following:
            await self._follow_wakeups(_AHEAD)
        return sorted(self._entries, key=lambda key: key[1])

    async def watch(self) -> None:
        """Runs until it is cancelled."""
        while True:
            await asyncio.sleep(INTERVAL)
            try:
                with suppress(StoreError):  # the next turn goes on from there
                    async with self._following:
                        await self._follow_wakeups()
            except Exception:
                log.exception("The outgoing queue could not be measured")
            self._publish()

    async def _follow_wakeups(self, ahead: int = 0) -> None:
        now = int(time.time())
        if self._walked is None:
            start, end = await wakeups.read_walked(self._engine), now + _UNHEARD
        else:
            start = max(self._walked, now - wakeups.KEPT)
            end = max(start, now) + 1 + ahead
        changed = {key async for key in wakeups.walk(self._engine, start, end)}
        changed |= {key for key, one in self._entries.items() if one.read_at < now - _UNHEARD}
        for key in changed:
            if progress := await queue.look_up(self._engine, *key):
                self._entries[key] = _entry(progress)
            else:
                self._entries.pop(key, None)
        self._walked = now

    def _publish(self) -> None:
        now = time.time()
        ages = [now - one.waiting_since for one in self._entries.values() if not one.held]
        waiting, held, oldest = len(ages), len(self._entries) - len(ages), int(max([0, *ages]))
        OUTBOX_MESSAGES.labels("waiting").set(waiting)
        OUTBOX_MESSAGES.labels("held").set(held)
        OUTBOX_OLDEST_SECONDS.set(oldest)
        if (held or oldest >= STUCK) and now >= self._logged_at + STUCK:
            self._logged_at = now
            fields = {"waiting": waiting, "held": held, "oldest_seconds": oldest}
            message = "Outgoing mail is not going out. See: mailstore outbox list"
            log.warning(message, extra={"fields": fields})


def _entry(progress: Progress) -> _Entry:
    return _Entry(progress.checkpoint.held, progress.waiting_since, time.time())

"""When a compare-and-set is tried again, and for how long.

A try is *lost* if it was refused because a rival got in first: its caller reads again. It is
*undecided* if the store could not say whether it took effect: it is sent again as it was. The
pauses are random and grow, so that rivals fall out of step.
"""

import asyncio
import random
import time

from mailstore.errors import Unavailable

_STEP_SECONDS = 0.01
_MOST_LOSSES = 30
_SLOW_TRIES = 3
# A rival can leave a Paxos round undecided within milliseconds, so quick failures earn more tries.
_QUICK_TRIES = 10
_QUICK_SECONDS = 2.0


def _pause_after(failures: int) -> float:
    return random.uniform(0, _STEP_SECONDS * failures)


class Backoff:
    """The tries of one change, from just before the first."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._failures = 0

    async def lost(self) -> None:
        """Waits for the next try, or raises `Unavailable` if there have been too many."""
        self._failures += 1
        if self._failures > _MOST_LOSSES:
            raise Unavailable("Too many requests are making this change at once. Try again.")
        await asyncio.sleep(_pause_after(self._failures))

    def undecided(self, *, only_if_quick: bool = False) -> float | None:
        """The seconds to wait for the next try, or None if the outcome has to stay unknown."""
        self._failures += 1
        is_quick = time.monotonic() - self._began < _QUICK_SECONDS
        tries = _QUICK_TRIES if is_quick else 1 if only_if_quick else _SLOW_TRIES
        return _pause_after(self._failures) if self._failures < tries else None

"""Word from one process to all others, through the store.

To hear of every account costs a listener one read, however many it cares about. An announcement is
only a hint: it is lost if its maker is killed first, or if clocks differ by more than the topic's
`look_back`. So whoever listens must also look for itself now and then.
"""

import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from mailstore.engines.port import Engine, Key, Level, Put
from mailstore.errors import StoreError
from mailstore.schema.tables.announcements import ANNOUNCEMENTS

_KEPT = 300  # seconds; by then nobody reads that minute, so no read meets a tombstone
_MINUTE = 60_000  # times are in milliseconds
_KEY = tuple(ANNOUNCEMENTS.clustering)


class Topic(NamedTuple):
    name: str
    look_back: int  # seconds


async def announce(engine: Engine, topic: Topic, lines: Iterable[str]) -> None:
    now = _now()
    put = Put(ANNOUNCEMENTS, [(now, secrets.randbits(63), "\n".join(lines))], ttl=_KEPT)
    with suppress(StoreError):
        await engine.write(f"{topic.name}/{now // _MINUTE}", [put], level=Level.ONE)


class Listener:
    def __init__(self, engine: Engine, topic: Topic) -> None:
        self._engine, self._topic = engine, topic
        self._heard: set[Key] = set()

    async def news(self) -> list[str]:
        """The recent lines that it has not given yet. A later call makes up for a failed one."""
        engine, now, lines = self._engine, _now(), []
        start = now - self._topic.look_back * 1000
        self._heard = {key for key in self._heard if int(key[0]) >= start}
        with suppress(StoreError):
            for minute in range(start // _MINUTE, now // _MINUTE + 1):
                partition = f"{self._topic.name}/{minute}"
                keys = await engine.slice(
                    ANNOUNCEMENTS, partition, start=start, columns=_KEY, level=Level.ONE
                )
                if new := [key for key in keys if key not in self._heard]:
                    for row in await engine.get_many(
                        ANNOUNCEMENTS, partition, new, level=Level.ONE
                    ):
                        self._heard.add(row[:-1])
                        lines += row[-1].splitlines()
        return lines


def _now() -> int:
    return int(time.time() * 1000)

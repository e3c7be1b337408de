"""Valkey, or Redis: a cache that workers share, and a channel between them.

It may be away, frozen or full at any time, and that costs only speed. No request waits for a write
to it, and after a failure nothing is asked of it for a few seconds.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from importlib.metadata import version
from typing import Any

from valkey.asyncio import Valkey
from valkey.exceptions import ValkeyError

from mailstore.cache.connections import pool_for
from mailstore.metrics import CACHE_LOOKUPS

log = logging.getLogger(__name__)

TTL = 3600  # so that the text of destroyed mail does not linger
MAX_VALUE_BYTES = 1 << 20
READ_SECONDS = 0.1
WRITE_SECONDS = 1.0
REST_SECONDS = 3.0
_MAX_UNSENT = 256
_CONNECTIONS = 64
_CHANNEL = "mailstore:changed"
_FAILURES = (ValkeyError, OSError)

_MISS, _HIT = CACHE_LOOKUPS.labels("shared", "miss"), CACHE_LOOKUPS.labels("shared", "hit")


class Shared:
    """It works while `run` does."""

    def __init__(self, url: str) -> None:
        self._client = Valkey.from_pool(pool_for(url, _CONNECTIONS))
        self._prefix = f"mailstore:{version('mailstore')}:".encode()  # releases render differently
        self._readers = 0
        self._unsent: asyncio.Queue[tuple[Any, ...]] = asyncio.Queue(_MAX_UNSENT)
        self._resting_until = 0.0

    async def get(self, key: str) -> bytes | None:
        value: bytes | None = None
        if self._is_awake and self._readers < _CONNECTIONS - 2:
            self._readers += 1
            try:
                async with asyncio.timeout(READ_SECONDS):
                    value = await self._client.get(self._key(key))
            except _FAILURES as error:
                self._rest(error)
            finally:
                self._readers -= 1
        (_MISS if value is None else _HIT).inc()
        return value

    def put(self, key: str, value: bytes) -> None:
        if len(value) <= MAX_VALUE_BYTES:
            self._send_soon("SET", self._key(key), value, "EX", TTL)

    def announce(self, message: str) -> None:
        self._send_soon("PUBLISH", _CHANNEL, message)

    async def run(self, hear: Callable[[str], None]) -> None:
        """Until it is cancelled. `hear` gets what any worker announces."""
        try:
            async with asyncio.TaskGroup() as both:
                both.create_task(self._send())
                both.create_task(self._listen(hear))
        finally:
            with suppress(*_FAILURES):
                await self._client.aclose()

    @property
    def _is_awake(self) -> bool:
        return time.monotonic() >= self._resting_until

    def _key(self, key: str) -> bytes:
        """Hashed, because a page's key holds what was searched for."""
        return self._prefix + blake2b(key.encode(errors="surrogatepass"), digest_size=20).digest()

    def _send_soon(self, *command: Any) -> None:
        if self._is_awake:
            with suppress(asyncio.QueueFull):
                self._unsent.put_nowait(command)

    async def _send(self) -> None:
        while True:
            commands = [await self._unsent.get()]
            commands += [self._unsent.get_nowait() for _ in range(self._unsent.qsize())]
            pipeline = self._client.pipeline(transaction=False)
            for command in commands:
                pipeline.execute_command(*command)
            try:
                async with asyncio.timeout(WRITE_SECONDS):
                    await pipeline.execute(raise_on_error=False)  # a full one refuses, and lives
            except _FAILURES as error:
                self._rest(error)

    async def _listen(self, hear: Callable[[str], None]) -> None:
        while True:
            with suppress(*_FAILURES):
                async with self._client.pubsub(ignore_subscribe_messages=True) as channel:
                    await channel.subscribe(_CHANNEL)
                    async for message in channel.listen():
                        hear(message["data"].decode(errors="replace"))
            await asyncio.sleep(REST_SECONDS)

    def _rest(self, error: Exception) -> None:
        if self._is_awake:
            log.warning("The shared cache failed (%s); going on without it", type(error).__name__)
        self._resting_until = time.monotonic() + REST_SECONDS

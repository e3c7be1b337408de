"""One store's bucket: calls with deadlines, and the marker that shows it to be the right one."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from mailstore import metrics
from mailstore.engines.buckets.directory import Directory
from mailstore.engines.buckets.port import Objects
from mailstore.engines.buckets.url import DirectoryUrl, parse_url
from mailstore.errors import BlobsUnavailable, Conflict

T = TypeVar("T")

PATIENCE = 5.0  # seconds for a call, and one more for each of its megabytes
PATIENCE_WHEN_AWAY = 1.0
REST = 2.0  # seconds after a call has hung, in which no other is tried
_MARKERS = "stores"


class Bucket:
    """A call that fails raises `BlobsUnavailable`.

    The marker is named by an id that copies of the store share. It holds the identity of the one
    among them, the *owner*, that may add and delete objects.
    """

    def __init__(self, url: str, store_id: str, identity: str) -> None:
        self.url, self.store_id = url, store_id
        self.owner: str | None = None  # as `verify` last found it
        self._identity = identity
        self._objects = _objects_at(url)
        self._marker = f"{_MARKERS}/{store_id}"
        self._is_away = False
        self._rests_until = 0.0

    @property
    def is_ours(self) -> bool:
        return self.owner == self._identity

    async def require_unclaimed(self) -> None:
        await self._timed("create", self._objects.create, PATIENCE)
        markers = await self._timed("list", lambda: self._objects.names(_MARKERS, ""), PATIENCE)
        if markers == [self.store_id]:
            await self.verify()
        if markers and not self.is_ours:
            raise Conflict(
                f"The object store {self.url} belongs to another store."
                " Give each store a bucket or a prefix of its own."
            )

    async def claim(self) -> None:
        await self.put(self._marker, self._identity.encode())
        self.owner = self._identity

    async def verify(self, patience: float | None = None) -> None:
        """It answers, and is this store's. Only then does a missing object mean anything."""
        found = await self._timed(
            "verify", lambda: self._objects.get(self._marker, None), patience or PATIENCE
        )
        if found is None:
            raise self._failure(
                "unmarked",
                f"it lacks this store's marker, {self._marker}, so it is the wrong one or is empty",
            )
        self.owner, self._is_away = found.decode(errors="replace").strip(), False

    async def require_back(self) -> None:
        """After a failure, callers wait only briefly, or they would crowd out other requests."""
        if self._is_away:
            if time.monotonic() < self._rests_until:
                raise self._failure("timeout", "it does not answer")
            await self.verify(PATIENCE_WHEN_AWAY)

    async def put(self, key: str, data: bytes) -> None:
        async def put() -> bool:
            await self._objects.put(key, data)
            return True

        if not await self._call("put", put, len(data)):
            raise self._failure("error", "there is no such bucket or directory")

    async def get(self, key: str, span: range | None = None) -> bytes | None:
        size = len(span) if span else await self.size(key) or 0
        return await self._call("get", lambda: self._objects.get(key, span), size)

    async def size(self, key: str) -> int | None:
        return await self._call("size", lambda: self._objects.size(key))

    async def names(self, folder: str, after: str) -> list[str]:
        return await self._call("list", lambda: self._objects.names(folder, after)) or []

    async def delete(self, key: str) -> None:
        await self._call("delete", lambda: self._objects.delete(key))

    async def _call(self, name: str, call: Callable[[], Awaitable[T]], size: int = 0) -> T | None:
        await self.require_back()
        result = await self._timed(name, call, PATIENCE + (size >> 20))
        if size:
            metrics.BLOB_BYTES.labels(name).inc(size)
        return result

    async def _timed(
        self, name: str, call: Callable[[], Awaitable[T]], patience: float
    ) -> T | None:
        """None if there is no such object."""
        try:
            with metrics.BLOB_CALL_SECONDS.labels(name).time(), suppress(FileNotFoundError):
                async with asyncio.timeout(patience):
                    return await call()
        except TimeoutError:
            self._rests_until = time.monotonic() + REST
            raise self._failure("timeout", "it does not answer") from None
        except OSError as error:
            raise self._failure("error", error.strerror or "it fails") from None
        return None

    def _failure(self, reason: str, why: str) -> BlobsUnavailable:
        self._is_away = True
        metrics.BLOB_FAILURES.labels(reason).inc()
        return BlobsUnavailable(f"The object store {self.url} cannot be used: {why}.")


def _objects_at(url: str) -> Objects:
    parsed = parse_url(url)
    if isinstance(parsed, DirectoryUrl):
        return Directory(parsed.path)
    # Most stores have no use for obstore, so they do not load it.
    from mailstore.engines.buckets.s3 import S3

    return S3(parsed)

"""Caching what a protocol has made of a value, so that a repeat costs one look at the head."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from mailstore.mail.model.values import Head
from mailstore.mail.reads.reading import read_cached
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Rendering(Generic[T]):
    name: str  # tells this request and form from all others in one state of one account
    render: Callable[[T], bytes]

    async def of(
        self, store: AccountStore, look: Callable[[Snapshot], Awaitable[T]]
    ) -> tuple[bytes, Head]:
        async def look_and_render(snapshot: Snapshot) -> bytes:
            return self.render(await look(snapshot))

        return await read_cached(store, self.name, look_and_render)

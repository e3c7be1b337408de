"""One pack for the small messages that wait for the same commit, which saves each two writes."""

import asyncio
from collections.abc import Callable
from functools import partial

from mailstore.engines.port import Level
from mailstore.mail.model.preparing import PreparedMessage
from mailstore.mail.model.splitting import MIN_BLOB_BYTES
from mailstore.mail.model.values import BodyRef
from mailstore.mail.storage import bodies
from mailstore.mail.storage.blobs import attachment
from mailstore.mail.storage.worker import AccountStore

_MAX_BODY_BYTES = 32 << 10
_MAX_BODIES = 64


class OpenPack:
    """Takes bodies until the first of them is needed."""

    def __init__(self, store: AccountStore, on_close: Callable[[], object] = lambda: None) -> None:
        self._store = store
        self._on_close = on_close
        self._pack = bodies.Pack()
        self._writing: asyncio.Task[None] | None = None

    def add(self, prepared: PreparedMessage) -> BodyRef:
        body = self._pack.add(prepared)
        if body.part + 1 == _MAX_BODIES:
            self.close()
        return body

    def close(self) -> asyncio.Task[None]:
        """Begins to write, once however often it is called."""
        if self._writing is None:
            self._on_close()
            self._writing = self._store.worker.spawn(bodies.write(self._store, [self._pack]))
        return self._writing

    async def written(self) -> None:
        await asyncio.shield(self.close())


class OpenPacks:
    """At most one for each account."""

    def __init__(self) -> None:
        self._open: dict[str, OpenPack] = {}

    async def place(
        self, store: AccountStore, prepared: PreparedMessage
    ) -> tuple[OpenPack, BodyRef]:
        """A body that would hold up the account's other changes is written now, and alone."""
        limit = MIN_BLOB_BYTES if attachment.known(store.worker) else _MAX_BODY_BYTES
        if len(prepared.body) >= limit or store.level is not Level.QUORUM:
            pack = OpenPack(store)
            body = pack.add(prepared)
            await pack.written()
            return pack, body
        if store.account not in self._open:
            self._open[store.account] = OpenPack(store, partial(self._open.pop, store.account))
        pack = self._open[store.account]
        return pack, pack.add(prepared)

"""Copying blobs into a directory of backups, each once for all accounts and backups."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from weakref import WeakValueDictionary

from mailstore.admin.backups import files
from mailstore.admin.backups.contents import Parts
from mailstore.mail.model import recipes
from mailstore.mail.storage.blobs import attachment, holds
from mailstore.mail.storage.worker import Worker

_turns = WeakValueDictionary[Path, asyncio.Lock]()


async def copy(worker: Worker, parts: Parts, names: Iterable[str]) -> bool:
    """False if one is missing or damaged in an object store that is there."""
    for name in names:
        path = parts.file(name)
        async with _turns.setdefault(path, asyncio.Lock()):
            if await asyncio.to_thread(path.exists):
                continue
            bucket = await attachment.required(worker)
            data = await bucket.get(holds.key_of(name))
            if data is None or not await asyncio.to_thread(recipes.is_blob, name, data):
                await bucket.verify()
                return False
            await asyncio.to_thread(files.write, path, data)
    return True

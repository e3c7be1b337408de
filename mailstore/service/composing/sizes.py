"""How much mail a composition will bring into memory, known before any of it is read.

What is missing counts as nothing. The work itself refuses it, or finds that it is a repeat.
"""

from contextlib import suppress

from mailstore.errors import NotFound
from mailstore.mail.model.compositions import Composition
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.composing import drafts, uploads


async def of_composition(store: AccountStore, composition: Composition) -> int:
    files = composition.files or ()
    sources = {composition.reply_to_id, composition.forward_id, *(f.source_id for f in files)}
    size = sum(
        len(text or "") for text in (composition.text, composition.html, composition.comment)
    )
    for source in filter(None, sources):
        uses = sum(file.source_id == source for file in files)  # a file may be attached twice
        size += await of_message(store, source) * max(uses, 1)
    for upload_id in filter(None, (file.upload_id for file in files)):
        with suppress(NotFound):
            size += (await uploads.find(store, upload_id)).size * 4 // 3  # in base64
    return size


async def of_message(store: AccountStore, message_id: str) -> int:
    with suppress(NotFound):
        record, _ = await read(store, lambda at: at.record(at.ids.message_number(message_id)))
        return record.fixed.size
    return 0


async def of_draft(store: AccountStore, draft_id: str) -> int:
    with suppress(NotFound):
        draft, _ = await read(store, lambda snapshot: drafts.find(snapshot, draft_id))
        return draft.record.fixed.size
    return 0

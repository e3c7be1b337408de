"""Fetches the texts of one page's messages, and cuts their snippets."""

from collections.abc import Sequence
from functools import partial

from mailstore.errors import BlobDamaged, BlobsUnavailable, NotFound
from mailstore.mail.model.splitting import MIN_BLOB_BYTES
from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.values import BodyRef, MessageRecord
from mailstore.mail.storage import bodies
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.message import Mail
from mailstore.mime.parse import parse
from mailstore.offloading import offload
from mailstore.search.query.snippets import Marker, Snippet
from mailstore.search.storage.entries import batches, from_bodies
from mailstore.search.text.syntax import Query


async def snippets(
    store: AccountStore, query: Query, records: Sequence[MessageRecord]
) -> dict[int, Snippet]:
    """By message number. A query with no word to look for in the text reads no body.

    While the object store is away, a large message's snippet is cut from its preview.
    """
    marker = Marker(query)

    def of_previews(some: Sequence[MessageRecord]) -> dict[int, Snippet]:
        return {h.number: marker.snippet(summary_of(h.summary).preview) for h in some}

    if not marker.marks_text:
        return of_previews(records)
    try:
        return await _of_texts(store, marker, records)
    except BlobsUnavailable:
        small = [record for record in records if record.fixed.size < MIN_BLOB_BYTES]
        return of_previews(records) | await _of_texts(store, marker, small)


async def _of_texts(
    store: AccountStore, marker: Marker, records: Sequence[MessageRecord]
) -> dict[int, Snippet]:
    def cut(raws: list[bytes | None]) -> list[Snippet]:
        return [_snippet(marker, parse(raw or b"")) for raw in raws]

    cache = store.worker.cache
    keys = {h.number: ("snippet", h.fixed.body, marker.key) for h in records}
    found = {number: snippet for number, key in keys.items() if (snippet := cache.get(key))}

    def keep(record: MessageRecord, snippet: Snippet) -> None:
        found[record.number] = snippet
        cache.put(keys[record.number], snippet, 1_000 + 100 * len(snippet.ranges))

    # Text comes before attachments, so the start of a large message is nearly always enough.
    for record in records:
        if record.number not in found and record.fixed.body.chunks > 1:
            start = await _start_of(store, record.fixed.body)
            (snippet,) = await offload(store.account, len(start or b""), partial(cut, [start]))
            if snippet.ranges:
                keep(record, snippet)
    for batch in batches([record for record in records if record.number not in found]):
        for record, snippet in zip(batch, await from_bodies(store, batch, cut), strict=True):
            keep(record, snippet)
    return found


def _snippet(marker: Marker, mail: Mail) -> Snippet:
    first = marker.snippet(mail.text)
    if first.ranges:
        return first
    return next((each for each in map(marker.snippet, mail.further_texts()) if each.ranges), first)


async def _start_of(store: AccountStore, body: BodyRef) -> bytes | None:
    """The whole lines that a body's first chunk holds."""
    try:
        start = await bodies.load_chunks(store, body, range(1))
    except (NotFound, BlobDamaged):
        return None
    return start.rpartition(b"\n")[0]

"""Email/get, Email/changes and Email/parse.

A property is taken from the first of these that has it: the message's record, which a query has
just read; its outline, which has most of its header; or its bytes.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import orjson

from mailstore.errors import NotFound
from mailstore.jmap.call import Call
from mailstore.jmap.email.bodies import OF_THE_BODY, Fetch, Reading, field_for
from mailstore.jmap.email.headers import CONVENIENT, Header
from mailstore.jmap.email.ids import id_of_record, id_of_step, records_of
from mailstore.jmap.email.searching import all_messages
from mailstore.jmap.errors import Json
from mailstore.jmap.standard import getting
from mailstore.jmap.standard.changes import Since, from_log
from mailstore.jmap.values import Shape, arguments_as
from mailstore.mail.model.keywords import SYSTEM_KEYWORDS
from mailstore.mail.model.outlines import keeps_fields
from mailstore.mail.model.values import Head, MessageRecord, MessageState
from mailstore.mime import parse as parsing
from mailstore.offloading import offload
from mailstore.service import sections
from mailstore.service.mirroring import blobs, finding
from mailstore.service.mirroring.history import Kind

_OF_THE_STORE = ("id", "blobId", "threadId", "mailboxIds", "keywords", "size", "receivedAt")
_OF_THE_RECORD = (*_OF_THE_STORE, "hasAttachment", "preview")
_OF_A_WHOLE_SUMMARY = ("from", "to", "subject")
_USUAL = (*_OF_THE_RECORD, *CONVENIENT, *OF_THE_BODY[:4])


class _Parse(Shape):
    blob_ids: list[str]
    properties: list[str] | None = None


async def get(call: Call, arguments: Json) -> Json:
    fetch = Fetch.take_from(arguments)
    given = arguments_as(getting.Get, arguments)
    names = _checked(_USUAL if given.properties is None else ["id", *given.properties])
    if (wanted := given.wanted_ids(call)) is None:
        wanted = [id_of_record(call.access.ids, each) for each in await all_messages(call)]
    records, head = await records_of(call, wanted)
    found = await _from_records(call, records, head, names)
    if rest := [name for name in names if name not in _OF_THE_RECORD]:
        is_summarised = all(name in _OF_A_WHOLE_SUMMARY for name in rest)
        lacking = [r for r in records.values() if not (is_summarised and r.fixed.is_summary_whole)]
        read = await _from_mail(call, lacking, rest, fetch) if lacking else {}
        for record in lacking:
            id = id_of_record(call.access.ids, record)
            if record.number in read:
                found[id] |= read[record.number]
            else:
                del found[id]
    return getting.response(wanted, found, str(head.state))


async def changes(call: Call, arguments: Json) -> Json:
    since, id_of = arguments_as(Since, arguments), partial(id_of_step, call.access.ids)
    return (await from_log(call.access, since, Kind.MESSAGES, id_of)).json


async def parse(call: Call, arguments: Json) -> Json:
    fetch, access = Fetch.take_from(arguments), call.access
    given = arguments_as(_Parse, arguments)
    getting.require_few(given.blob_ids)
    usual = _USUAL[len(_OF_THE_STORE) :]
    names = _checked(usual if given.properties is None else given.properties)
    parsed, not_parsable, not_found, size = {}, [], [], 0
    for id in dict.fromkeys(given.blob_ids):
        try:
            blob = await blobs.download(access, id)
        except NotFound:
            not_found.append(id)
            continue
        with blob:
            async with access.room_for(blob.size):
                work = partial(_parsed, await blob.read(), id, names, fetch)
                email = await offload(access.account.id, blob.size, work)
        if email is None:
            not_parsable.append(id)
        else:
            parsed[id] = email
            call.batch.require_room(size := size + len(orjson.dumps(email)))
    outcome = {"parsed": parsed, "notParsable": not_parsable, "notFound": not_found}
    return {name: value or None for name, value in outcome.items()}


def keywords_of(state: MessageState, names: dict[int, str]) -> dict[str, bool]:
    keywords = {keyword: True for keyword, mark in SYSTEM_KEYWORDS.items() if getattr(state, mark)}
    for number in state.tags + state.keywords:
        if (name := names.get(number)) and name not in SYSTEM_KEYWORDS:
            keywords[name] = True
    return keywords


async def keyword_names(call: Call, records: Sequence[MessageRecord], head: Head) -> dict[int, str]:
    numbers = {number for it in records for number in it.state.tags + it.state.keywords}
    return await finding.keyword_names(call.access, head, numbers) if numbers else {}


def _checked(names: Sequence[str]) -> list[str]:
    for name in (distinct := getting.distinct_properties(list(names))):
        if name not in _OF_THE_RECORD and name not in OF_THE_BODY and not field_for(name):
            raise getting.unknown_property(name)
    return distinct


async def _from_records(
    call: Call, records: dict[str, MessageRecord], head: Head, names: list[str]
) -> dict[str, Json]:
    ids, found = call.access.ids, {}
    keywords = await keyword_names(call, [*records.values()], head) if "keywords" in names else {}
    at_hand = [name for name in names if name in _OF_THE_RECORD or name in _OF_A_WHOLE_SUMMARY]
    for id, record in records.items():
        summary, state = orjson.loads(record.summary), record.state
        whole = {
            "id": id,
            "blobId": id.partition("-")[0],
            "threadId": ids.thread(state.thread),
            "mailboxIds": {ids.collection(state.folder): True},
            "keywords": keywords_of(state, keywords),
            "size": record.fixed.size,
            "receivedAt": summary["received_at"],
            "hasAttachment": summary["has_attachments"],
            "preview": summary["preview"],
            "from": [summary["from"]],
            "to": summary["to"] or None,
            "subject": summary["subject"],
        }
        found[id] = {name: whole[name] for name in at_hand}
    return found


async def _from_mail(
    call: Call, records: list[MessageRecord], names: list[str], fetch: Fetch
) -> dict[int, Json]:
    access, found, size = call.access, dict[int, Json](), 0
    fields = {name: field for name in names if (field := field_for(name))}

    def keep(record: MessageRecord, properties: Json) -> None:
        nonlocal size
        call.batch.require_room(size := size + len(orjson.dumps(properties)))
        found[record.number] = properties

    def from_outline(loaded: sections.Loaded) -> Json | None:
        """Only the bytes can tell the charset of a header, or find one behind blank lines."""
        text = loaded.outline.header
        if not text or text.isspace() or not text.isascii() or b"\x1b" in text:
            return None
        header = Header(text)
        return {name: header.value(field) for name, field in fields.items()}

    def from_bytes(record: MessageRecord, raw: bytes) -> Json:
        return Reading(raw, access.ids.message(record.number), fetch).properties(names)

    if len(fields) == len(names) and keeps_fields(f.name.lower().encode() for f in fields.values()):
        async for group in sections.load(access, records):
            work = sum(min(each.record.fixed.size, 64 << 10) for each in group)
            made = await offload(access.account.id, work, partial(_each, from_outline, group))
            for loaded, properties in zip(group, made, strict=True):
                if properties is not None:
                    keep(loaded.record, properties)
    rest = [record for record in records if record.number not in found]
    async for record, properties in blobs.made_of(access, rest, from_bytes):
        keep(record, properties)
    return found


def _each(make: Callable[[Any], Json | None], things: Sequence[Any]) -> list[Json | None]:
    return list(map(make, things))


def _parsed(raw: bytes, blob_id: str, names: list[str], fetch: Fetch) -> Json | None:
    if not (mail := parsing.parse(raw)).headers:
        return None
    known = dict.fromkeys(_OF_THE_STORE) | {
        "blobId": blob_id,
        "size": len(raw),
        "hasAttachment": mail.has_attachments,
        "preview": mail.preview,
    }
    read = Reading(raw, blob_id, fetch).properties([name for name in names if name not in known])
    return {name: known[name] if name in known else read[name] for name in names}

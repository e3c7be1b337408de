"""A message from the properties of a new Email (RFC 8621 section 4.6)."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import count
from typing import Annotated

import msgspec

from mailstore.errors import NotFound
from mailstore.jmap.call import Call
from mailstore.jmap.email.bodies import field_for
from mailstore.jmap.email.headers import header_property
from mailstore.jmap.email.writing_headers import written
from mailstore.jmap.errors import Json, SetError, invalid_properties
from mailstore.jmap.limits import MAX_ATTACHED_BYTES
from mailstore.jmap.values import Shape, properties_as
from mailstore.mime import assembling, forwards
from mailstore.mime.assembling import Entity
from mailstore.mime.compose import date_field, new_message_id
from mailstore.mime.compose_fields import id_field, is_id, literal_field, media_type
from mailstore.mime.structure import MAX_LEVELS, MAX_PARTS
from mailstore.offloading import offload
from mailstore.service.mirroring import blobs
from mailstore.service.spool import Spool, spooled

_Token = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9._-]{1,40}\Z")]
_OURS = ("content-type", "content-transfer-encoding", "mime-version")


class _Value(Shape):
    value: str
    is_encoding_problem: bool = False
    is_truncated: bool = False


class _Body(Shape):
    body_structure: Json | None = None
    body_values: dict[str, _Value] | None = None
    text_body: Annotated[list[Json], msgspec.Meta(max_length=1)] | None = None
    html_body: Annotated[list[Json], msgspec.Meta(max_length=1)] | None = None
    attachments: list[Json] | None = None


class _Part(Shape):
    part_id: str | None = None
    blob_id: str | None = None
    size: int | None = None
    name: str | None = None
    type: str | None = None
    charset: _Token | None = None
    disposition: _Token | None = None
    cid: str | None = None
    language: list[_Token] | None = None
    location: str | None = None
    sub_parts: list[Json] | None = None


async def compose(call: Call, properties: Json) -> Spool:
    access = call.access
    size = len(msgspec.json.encode(properties))
    root = await offload(
        access.account.id, size, lambda: _message(properties, access.account.address)
    )
    leaves = list(root.leaves())
    named = [leaf.file for leaf in leaves if leaf.file is not None]
    with ExitStack() as stack:
        files = await _files(call, named, stack)
        size += sum(len(leaf.text) for leaf in leaves)
        size += sum(files[id].size for id in named)
        _require_fit(size)
        async with access.room_for(size):
            contents = {id: await file.read() for id, file in files.items()}
            work = partial(_assembled, root, contents)
            return await spooled(await offload(access.account.id, size, work))


def _assembled(root: Entity, contents: dict[str, bytes]) -> bytes:
    """A stored message is attached as REST attaches it, without its blind copies."""
    for id in filter(blobs.is_of_a_message, list(contents)):
        contents[id] = forwards.as_attachment(contents[id]).content
    return assembling.assemble(root, contents)


async def _files(call: Call, ids: list[str], stack: ExitStack) -> dict[str, Spool]:
    files, missing = {}, []
    for id in dict.fromkeys(ids):
        try:
            files[id] = stack.enter_context(await blobs.download(call.access, id))
        except NotFound:
            missing.append(id)
        _require_fit(sum(file.size for file in files.values()))
    if missing:
        raise SetError("blobNotFound", "Some of the blobs do not exist.", notFound=missing)
    return files


def _require_fit(size: int) -> None:
    if size > MAX_ATTACHED_BYTES:
        raise SetError("tooLarge", f"A message's parts may have {MAX_ATTACHED_BYTES:,} bytes.")


def _message(properties: Json, address: str) -> Entity:
    fields, rest = _fields(properties, is_top=True)
    body = properties_as(_Body, rest)
    root = _Builder(body.body_values or {}).entity(_structure(body), 0)
    if both := fields.keys() & root.fields.keys():
        raise invalid_properties(f"The field {min(both)} is given twice.", "bodyStructure")
    fields.setdefault("date", f"Date: {date_field(int(time.time()))}\r\n")
    fields.setdefault("message-id", id_field("Message-ID", [new_message_id(address)]))
    root.fields = fields | {"mime-version": "MIME-Version: 1.0\r\n"} | root.fields
    return root


def _fields(properties: Json, *, is_top: bool) -> tuple[dict[str, str], Json]:
    """The lines of each field by its name in lower case, and the properties that are no fields."""
    fields, rest = {}, {}
    for name, value in properties.items():
        if (field := (field_for if is_top else header_property)(name)) is None:
            rest[name] = value
        elif value is not None:
            key = field.name.lower()
            if key in fields or key in _OURS or (is_top and key.startswith("content-")):
                raise invalid_properties(
                    "That field is given twice, or cannot be given here.", name
                )
            fields[key] = written(name, field, value)
    return {key: lines for key, lines in fields.items() if lines}, rest


def _structure(body: _Body) -> Json:
    if body.body_structure is not None:
        if body.text_body or body.html_body or body.attachments:
            raise invalid_properties("bodyStructure stands alone.", "bodyStructure")
        return body.body_structure
    text = [_typed(each, "text/plain", "textBody") for each in body.text_body or ()]
    html = [_typed(each, "text/html", "htmlBody") for each in body.html_body or ()]
    shown, attached = list[Json](), list[Json]()
    for each in body.attachments or ():
        is_shown = html and each.get("cid") and each.get("disposition") != "attachment"
        disposition = each.get("disposition") or ("inline" if is_shown else "attachment")
        (shown if is_shown else attached).append(each | {"disposition": disposition})
    versions = _joined("alternative", text + _joined("related", html + shown))
    return next(iter(_joined("mixed", versions + attached)), {})


def _typed(part: Json, kind: str, name: str) -> Json:
    if str(part.get("type") or kind).lower() != kind:
        raise invalid_properties(f"The part of {name} is {kind}.", name)
    return part | {"type": kind}


def _joined(subtype: str, parts: list[Json]) -> list[Json]:
    return [{"type": f"multipart/{subtype}", "subParts": parts}] if len(parts) > 1 else parts


class _Builder:
    def __init__(self, values: dict[str, _Value]) -> None:
        self._values = values
        self._counted = count(1)

    def entity(self, properties: Json, depth: int) -> Entity:
        if next(self._counted) > MAX_PARTS or depth >= MAX_LEVELS:
            raise SetError("tooLarge", "The message has too many parts, or levels of parts.")
        fields, rest = _fields(properties, is_top=False)
        part = properties_as(_Part, rest, "bodyStructure")
        usual = "multipart/mixed" if part.sub_parts else "text/plain"
        kind = media_type(part.type or ("" if part.blob_id else usual))
        if fault := self._fault_of(part, kind):
            raise invalid_properties(fault, "bodyStructure")
        return Entity(
            kind,
            dict(_described(part)) | fields,
            name=part.name,
            charset=part.charset,
            disposition=None if "content-disposition" in fields else part.disposition,
            text=self._values[part.part_id].value if part.part_id is not None else "",
            file=part.blob_id,
            children=[self.entity(each, depth + 1) for each in part.sub_parts or ()],
        )

    def _fault_of(self, part: _Part, kind: str) -> str | None:
        contents = [part.part_id, part.blob_id, part.sub_parts or None]
        if contents.count(None) < 2:
            return "A part has one of partId, blobId and subParts."
        if kind.startswith("multipart/") != bool(part.sub_parts):
            return "A multipart has subParts, and no other part has."
        if part.part_id is not None and part.part_id not in self._values:
            return f"bodyValues has no {part.part_id[:80]!r}."
        if part.part_id is not None and (value := self._values[part.part_id]) != _Value(
            value=value.value
        ):
            return "A body value that is truncated, or was not all decoded, would lose text."
        if part.cid is not None and not is_id(part.cid):
            return "That cannot be a cid."
        return None


def _described(part: _Part) -> Iterator[tuple[str, str]]:
    if part.cid:
        yield "content-id", id_field("Content-ID", [part.cid])
    if part.language:
        yield "content-language", literal_field("Content-Language", ", ".join(part.language))
    if part.location:
        yield "content-location", literal_field("Content-Location", part.location)

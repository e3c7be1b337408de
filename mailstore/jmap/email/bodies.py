"""The properties of an Email that are read from its bytes (RFC 8621 section 4.1.4)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mailstore.jmap.email.headers import CONVENIENT, Header, HeaderProperty, header_property
from mailstore.jmap.errors import Json
from mailstore.jmap.standard.getting import distinct_properties, unknown_property
from mailstore.jmap.values import UnsignedInt, arguments_as
from mailstore.mime.body_parts import Entities, charset_of, name_of, type_of
from mailstore.mime.parts import Part

OF_THE_BODY = ("bodyValues", "textBody", "htmlBody", "attachments", "bodyStructure", "headers")

_USUAL = (
    *("partId", "blobId", "size", "name", "type", "charset"),
    *("disposition", "cid", "language", "location"),
)


@dataclass(frozen=True, slots=True)
class Fetch:
    """How much of the parts a client wants."""

    properties: list[str]
    text_values: bool
    html_values: bool
    all_values: bool
    most_bytes: int

    @classmethod
    def take_from(cls, arguments: Json) -> "Fetch":
        def take(name: str, shape: Any, default: object) -> Any:
            return arguments_as(shape, arguments.pop(name, default))

        named = take("bodyProperties", list[str] | None, None)
        names = distinct_properties(list(_USUAL) if named is None else named)
        for name in names:
            if name not in (*_USUAL, "headers", "subParts") and not header_property(name):
                raise unknown_property(name)
        values = (take(f"fetch{which}BodyValues", bool, False) for which in ("Text", "HTML", "All"))
        text, html, every = values
        return cls(names, text, html, every, take("maxBodyValueBytes", UnsignedInt, 0))


def field_for(name: str) -> HeaderProperty | None:
    return CONVENIENT.get(name) or header_property(name)


class Reading:
    """One message, whose blob has that id."""

    def __init__(self, raw: bytes, blob_id: str, fetch: Fetch) -> None:
        self._entities, self._blob_id, self._fetch = Entities(raw), blob_id, fetch
        self._described: dict[int, Json] = {}

    def properties(self, names: list[str]) -> Json:
        entities = self._entities
        header = self._header(entities.root)
        readers: dict[str, Callable[[], Any]] = {
            "headers": header.listed,
            "bodyStructure": lambda: self._part(entities.root),
            "textBody": lambda: list(map(self._part, entities.shown.text)),
            "htmlBody": lambda: list(map(self._part, entities.shown.html)),
            "attachments": lambda: list(map(self._part, entities.shown.attachments)),
            "bodyValues": self._values,
        }
        return {
            name: header.value(field) if (field := field_for(name)) else readers[name]()
            for name in names
        }

    def _header(self, part: Part) -> Header:
        return Header(self._entities.header(part), self._entities.charset)

    def _part(self, part: Part) -> Json:
        """A multipart has its `subParts` unasked, or the structure would say nothing."""
        if id(part) not in self._described:
            names = self._fetch.properties
            header = (
                self._header(part) if any(n.startswith("header") for n in names) else Header(b"")
            )
            wanted = [*names, "subParts"] if part.is_multipart else names
            self._described[id(part)] = {
                it: self._of(part, header, it) for it in dict.fromkeys(wanted)
            }
        return self._described[id(part)]

    def _of(self, part: Part, header: Header, name: str) -> Any:
        number, content = self._entities.number_of(part), part.content
        match name:
            case "partId":
                return number and str(number)
            case "blobId":
                return number and f"{self._blob_id}_{number}"
            case "size":
                return len(self._entities.content(part)) if number else 0
            case "name":
                return name_of(part)
            case "type":
                return type_of(part)
            case "charset":
                return charset_of(part) or ("us-ascii" if content.type == b"text" else None)
            case "disposition":
                return _text(content.disposition)
            case "cid":
                return _text(content.id and content.id.strip(b"<> \t\r\n"))
            case "language":
                return list(map(_text, content.languages)) or None
            case "location":
                return _text(content.location and content.location.strip())
            case "headers":
                return header.listed()
            case "subParts":
                return None if number else list(map(self._part, part.children))
        field = header_property(name)
        return field and header.value(field)

    def _values(self) -> Json:
        entities, fetch = self._entities, self._fetch
        wanted = (
            entities.leaves * fetch.all_values
            + entities.shown.text * fetch.text_values
            + entities.shown.html * fetch.html_values
        )
        texts = {entities.number_of(it): it for it in wanted if it.content.type == b"text"}
        return {str(number): self._value(part) for number, part in texts.items()}

    def _value(self, part: Part) -> Json:
        whole, has_problem = self._entities.text(part)
        text = whole
        if most := self._fetch.most_bytes:
            text = whole[:most].encode()[:most].decode(errors="ignore")
        is_cut = len(text) < len(whole)
        if is_cut and type_of(part) == "text/html" and text.rfind("<") > text.rfind(">"):
            text = text[: text.rfind("<")]
        return {"value": text, "isEncodingProblem": has_problem, "isTruncated": is_cut}


def _text(value: bytes | None) -> str | None:
    return value.decode(errors="replace") if value else None

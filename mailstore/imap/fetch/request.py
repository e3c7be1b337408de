"""The arguments of FETCH (RFC 9051 section 6.4.5, RFC 7162 section 3.1.4, RFC 8970, RFC 9394)."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mailstore.imap.syntax.command import MAX_NUMBER64, Command
from mailstore.imap.syntax.limits import MAX_SECTIONS
from mailstore.imap.syntax.partial import PartialRange
from mailstore.imap.syntax.status import Bad
from mailstore.imap.syntax.strings import astring, parenthesized
from mailstore.mail.model.outlines import keeps_fields

_OF_THE_INDEX = frozenset(["UID", "FLAGS", "MODSEQ"])
_OF_THE_RECORD = frozenset(["INTERNALDATE", "RFC822.SIZE", "PREVIEW"])
_OF_THE_OUTLINE = frozenset(["ENVELOPE", "BODY", "BODYSTRUCTURE"])
_FAST = ("FLAGS", "INTERNALDATE", "RFC822.SIZE")
_MACROS = {"FAST": _FAST, "ALL": (*_FAST, "ENVELOPE"), "FULL": (*_FAST, "ENVELOPE", "BODY")}

_NAME = re.compile(rb"[A-Za-z0-9.]+")
_PATH = re.compile(rb"(?:[1-9]\d{0,9}+(?>\.[1-9]\d{0,9}+)*+)?")
_TEXT = re.compile(rb"HEADER\.FIELDS(?:\.NOT)?|HEADER|TEXT|MIME", re.IGNORECASE)


@dataclass(frozen=True)
class Section:
    """Some of a message's bytes."""

    label: bytes  # as the response names it
    sets_seen: bool
    path: tuple[int, ...] = ()
    text: str = ""  # HEADER, HEADER.FIELDS, HEADER.FIELDS.NOT, TEXT or MIME
    fields: frozenset[bytes] = frozenset()  # in lower case
    start: int = 0
    stop: int | None = None
    is_decoded: bool = False
    is_size: bool = False

    @property
    def part(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def is_whole_message(self) -> bool:
        return not (self.path or self.text or self.is_decoded)

    @cached_property
    def is_in_outline(self) -> bool:
        return self.text == "HEADER.FIELDS" and not self.path and keeps_fields(self.fields)


_OF_RFC_822 = {
    "RFC822": Section(b"RFC822", sets_seen=True),
    "RFC822.HEADER": Section(b"RFC822.HEADER", sets_seen=False, text="HEADER"),
    "RFC822.TEXT": Section(b"RFC822.TEXT", sets_seen=True, text="TEXT"),
}


@dataclass(frozen=True)
class Request:
    attributes: tuple[str, ...]  # every item that is no section
    sections: tuple[Section, ...]
    changed_since: int | None = None
    vanished: bool = False
    partial: PartialRange | None = None  # of the messages, before `changed_since` thins them

    @property
    def needs_only_the_index(self) -> bool:
        return not self.sections and _OF_THE_INDEX.issuperset(self.attributes)

    @cached_property
    def needs_outlines(self) -> bool:
        return not _OF_THE_OUTLINE.isdisjoint(self.attributes) or not all(
            section.is_whole_message for section in self.sections
        )

    @property
    def needs_bodies(self) -> bool:
        return not all(section.is_in_outline for section in self.sections)

    @property
    def sets_seen(self) -> bool:
        return any(section.sets_seen for section in self.sections)


def read_request(command: Command) -> Request:
    """All that follows the set of messages and its space."""
    items: list[str | Section] = ["UID"] if command.by_uid else []
    if command.sees(b"("):
        items += command.list_of(lambda: _item(command))
    elif macro := next((name for name in _MACROS if command.takes_word(name)), None):
        items += _MACROS[macro]
    else:
        items.append(_item(command))
    modifiers = dict(command.list_of(lambda: _modifier(command))) if command.takes(b" ") else {}
    command.end()

    if "changed_since" in modifiers:
        items.append("MODSEQ")
    elif "vanished" in modifiers:
        raise Bad("VANISHED goes with CHANGEDSINCE.")
    distinct = dict.fromkeys(items)
    sections = tuple(item for item in distinct if isinstance(item, Section))
    if len(sections) > MAX_SECTIONS:
        raise Bad(f"A FETCH may name {MAX_SECTIONS} sections.", "LIMIT")
    attributes = tuple(item for item in distinct if isinstance(item, str))
    return Request(attributes, sections, **modifiers)


def _item(command: Command) -> str | Section:
    name = command.match(_NAME, "something to fetch")[0].decode().upper()
    if name in ("BODY", "BODY.PEEK", "BINARY", "BINARY.PEEK", "BINARY.SIZE") and command.sees(b"["):
        return _section(command, name)
    if name == "PREVIEW":
        command.takes(b" (LAZY)")  # every preview is at hand
    if name in _OF_THE_INDEX or name in _OF_THE_RECORD or name in _OF_THE_OUTLINE:
        return name
    if name in _OF_RFC_822:
        return _OF_RFC_822[name]
    raise Bad(f"{name} cannot be fetched.")


def _section(command: Command, name: str) -> Section:
    is_decoded, is_size = name.startswith("BINARY"), name == "BINARY.SIZE"
    written = path = command.expect(b"[").match(_PATH, "a section")[0]
    text, fields = b"", []
    if not is_decoded and not command.sees(b"]"):
        if path:
            command.expect(b".")
        text = command.match(_TEXT, "HEADER, HEADER.FIELDS, TEXT or MIME")[0].upper()
        if text == b"MIME" and not path:
            raise Bad("MIME follows the number of a part.")
        written = b"%b.%b" % (path, text) if path else text
        if text.startswith(b"HEADER.FIELDS"):
            fields = command.space().list_of(command.astring)
            written += b" " + parenthesized(map(astring, fields))
    command.expect(b"]")
    label, start, stop = b"%b[%b]" % (name.removesuffix(".PEEK").encode(), written), 0, None
    if not is_size and command.takes(b"<"):
        start = command.number64()
        stop = start + command.expect(b".").number(1, MAX_NUMBER64)
        command.expect(b">")
        label += b"<%d>" % start
    return Section(
        label=label,
        sets_seen=name in ("BODY", "BINARY"),
        path=tuple(map(int, path.split(b"."))) if path else (),
        text=text.decode(),
        fields=frozenset(field.lower() for field in fields),
        start=start,
        stop=stop,
        is_decoded=is_decoded,
        is_size=is_size,
    )


def _modifier(command: Command) -> tuple[str, Any]:
    """A field of `Request`, and its value."""
    match name := command.word():
        case "CHANGEDSINCE":  # iOS sends 0, which the grammar does not allow
            return "changed_since", command.space().number64()
        case "VANISHED" if command.by_uid:
            return "vanished", True
        case "PARTIAL" if command.by_uid:
            return "partial", PartialRange.read(command.space())
    raise Bad(f"{command.name} has no modifier {name}.")

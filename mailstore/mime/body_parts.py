"""A message's parts as JMAP presents them (RFC 8621 section 4.1.4). None is unpacked."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from mailstore.mime import binary
from mailstore.mime.body import read_text
from mailstore.mime.charsets import is_known
from mailstore.mime.content_fields import Parameters
from mailstore.mime.fields import parameter_text
from mailstore.mime.file_types import clean_name
from mailstore.mime.line_ends import Window, crlf_size
from mailstore.mime.parse import header_start
from mailstore.mime.parts import MAX_HEADER_BYTES, Part, read_parts

_TEXTS = ("text/plain", "text/html")
_MEDIA = (b"image", b"audio", b"video")


class Shown(NamedTuple):
    """What a client shows if it prefers plain text, or HTML, and what it offers beside that."""

    text: list[Part]
    html: list[Part]
    attachments: list[Part]


class Entities:
    def __init__(self, raw: bytes) -> None:
        raw = raw[header_start(raw) :]
        size = crlf_size(raw, 0, len(raw))
        self._window = Window(raw, size)
        self.root = read_parts(self._window.crlf(range(size)))
        self.leaves = list(_leaves(self.root))  # an attached message is one
        self._numbers = {id(leaf): number for number, leaf in enumerate(self.leaves, 1)}

    def number_of(self, part: Part) -> int | None:
        """None for a multipart."""
        return self._numbers.get(id(part))

    def header(self, part: Part) -> bytes:
        return self._window.crlf(part.header[:MAX_HEADER_BYTES])

    def content(self, leaf: Part) -> bytes:
        if leaf.children and leaf.content.encoding not in (b"base64", b"quoted-printable"):
            return self._window.crlf(leaf.body)
        return binary.content(leaf, self._window)

    def text(self, leaf: Part) -> tuple[str, bool]:
        """With LF for line ends, and whether it could not all be decoded."""
        label = charset_of(leaf)
        text, _ = read_text(self.content(leaf), label, is_html=type_of(leaf) == "text/html")
        is_sound = binary.can_decode(leaf) and (label is None or is_known(label))
        return text, not is_sound or "\ufffd" in text

    @cached_property
    def charset(self) -> str | None:
        """The first that a text declares, in which a header may be too."""
        return next(filter(None, map(charset_of, self.leaves)), None)

    @cached_property
    def shown(self) -> Shown:
        shown = Shown([], [], [])
        _share_out((self.root,), b"mixed", False, shown.text, shown.html, shown.attachments)
        return shown


def type_of(part: Part) -> str:
    return b"/".join([part.content.type, part.content.subtype]).decode()


def charset_of(part: Part) -> str | None:
    return _undecoded(part.content.parameters).get("charset") or None


def name_of(part: Part) -> str | None:
    content = part.content
    name = parameter_text(_undecoded(content.disposition_parameters), "filename", None)
    return clean_name(name or parameter_text(_undecoded(content.parameters), "name", None))


def _undecoded(parameters: Parameters) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in parameters}


def _leaves(part: Part) -> Iterator[Part]:
    if not part.is_multipart:
        yield part
        return
    for child in part.children:
        yield from _leaves(child)


def _share_out(
    parts: tuple[Part, ...],
    within: bytes,
    in_alternative: bool,
    text: list[Part] | None,
    html: list[Part] | None,
    attachments: list[Part],
) -> None:
    """A list is None once the version that is being read has proved to be the other one."""
    texts_before, htmls_before = len(text or ()), len(html or ())
    for place, part in enumerate(parts):
        kind, subtype = type_of(part), part.content.subtype
        if part.is_multipart:
            is_inside = in_alternative or subtype == b"alternative"
            _share_out(part.children, subtype, is_inside, text, html, attachments)
        elif not _is_of_the_body(part, place, within):
            attachments.append(part)
        elif within == b"alternative":
            version = {"text/plain": text, "text/html": html}.get(kind)
            (attachments if version is None else version).append(part)
        else:
            if in_alternative and kind in _TEXTS:
                text, html = (text, None) if kind == "text/plain" else (None, html)
            for version in (text, html):
                if version is not None:
                    version.append(part)
            if (text is None and html is None) or (None in (text, html) and kind not in _TEXTS):
                attachments.append(part)
    if within == b"alternative" and text is not None and html is not None:
        new_texts, new_htmls = text[texts_before:], html[htmls_before:]
        text += [] if new_texts else new_htmls
        html += [] if new_htmls else new_texts


def _is_of_the_body(part: Part, place: int, within: bytes) -> bool:
    is_medium = part.content.type in _MEDIA
    if part.content.disposition == b"attachment" or not (is_medium or type_of(part) in _TEXTS):
        return False
    return place == 0 or (within != b"related" and (is_medium or not name_of(part)))

"""Which parts of a message are its text, its HTML and its attachments (RFC 8621 section 4.1.4)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from mailstore.mime.charsets import ascii_compatible, decode
from mailstore.mime.encoded_words import decode_words
from mailstore.mime.fields import decode_raw, parameter_text, parameters
from mailstore.mime.file_types import clean_name
from mailstore.mime.flowed import unflow
from mailstore.mime.html_text import (
    MAX_HTML_READ,
    html_from_text,
    meta_charset,
    text_from_html,
    without_embedded_data,
)
from mailstore.mime.message import Attachment
from mailstore.mime.scanning import WINDOW, scan
from mailstore.mime.structure import Part, Usage

MAX_UNFLOWED = 4 * 1024 * 1024  # characters of a message; further text keeps its line breaks
_MIME_LINE = re.compile(r"^(?:--|content-|.*\bMIME\b).*+\n?(?>[ \t].*+\n?)*+", re.I | re.M)
# A sender who names such a charset in the subject writes unlabelled text in it too.
_LEGACY_WORD = re.compile(r"=\?((?:big5|gb|ks_c|euc|koi8|shift|tis|windows)[\w-]*+)\?", re.I)
_CID_LINK = re.compile(r""":(?<=[cC][iI][dD]:)([^\s"'<>)]++)""")


@dataclass(frozen=True, slots=True)
class Place:
    """Where a part stands in its message, which tells what the sender meant by it."""

    within: str  # the media type of its parent
    is_attached: bool  # by its Content-Disposition
    is_alone: bool
    location: str | None  # its Content-Location


@dataclass(slots=True)
class Body:
    text: str = ""
    html: str | None = None
    attachments: tuple[Attachment, ...] = ()
    charset: str | None = None  # the only hint at how raw headers are to be read
    has_two_versions: bool = False
    places: dict[str, Place] = field(default_factory=dict)  # of the attachments, by id


@dataclass(slots=True)
class _Passage:
    text: str
    is_html: bool
    charset: str | None


@dataclass(slots=True)
class _Reading:
    """What the parts of one message share."""

    usage: Usage
    subject: str  # undecoded
    files: list[tuple[Part, Part | None]] = field(default_factory=list)  # each with its parent


def read_body(root: Part, usage: Usage, prefix: str) -> Body:
    reading = _Reading(usage, root.fields.get("subject", ""))
    plain, rich = _versions(root, None, reading)
    if root.children and not (plain or reading.files):
        plain = rich = _outside_parts(root)
    text = "\n".join(_texts(plain, usage))
    html = None
    if _has_html(rich):
        html = "\n".join(each.text if each.is_html else html_from_text(each.text) for each in rich)
    labels = [each.charset for each in plain + rich if each.charset]
    charset = ascii_compatible(labels[0] if labels else root.parameters.get("charset"))
    if not reading.files:
        return Body(text, html, (), charset, plain != rich)
    shown = {unquote(link[1]) for link in scan(_CID_LINK, html or "")}
    files = {f"{prefix}{number}": file for number, file in enumerate(reading.files, 1)}
    attachments = tuple(_attachment(part, id, charset, shown) for id, (part, _) in files.items())
    places = {id: _place(part, parent) for id, (part, parent) in files.items()}
    return Body(text, html, attachments, charset, plain != rich, places)


def read_text(
    content: bytes, charset: str | None, *, is_html: bool, otherwise: str | None = None
) -> tuple[str, str | None]:
    """With the label that it was read by."""
    if is_html and not charset:
        charset = ascii_compatible(meta_charset(content))
    text = decode(content, charset, otherwise=otherwise)
    return text.replace("\r", "" if "\n" in text else "\n"), charset


def html_as_text(html: str, usage: Usage) -> str:
    return "".join(_texts([_Passage(html, True, None)], usage))


def _texts(passages: list[_Passage], usage: Usage) -> Iterator[str]:
    """`MAX_HTML_READ` counts for all of them together. Plain text is never left out."""
    size = sum(len(each.text) for each in passages if each.is_html)
    is_too_much = usage.html_read + size > MAX_HTML_READ
    for each in passages:
        if not each.is_html:
            yield each.text
        elif allowance := MAX_HTML_READ - usage.html_read:
            source = without_embedded_data(each.text)[:allowance] if is_too_much else each.text
            usage.html_read += len(source)
            yield text_from_html(source)


def _versions(
    part: Part, parent: Part | None, reading: _Reading
) -> tuple[list[_Passage], list[_Passage]]:
    """The plainest and the richest way to read `part`. What is not text joins the files."""
    if not part.children:
        if _is_file(part):
            reading.files.append((part, parent))
            return [], []
        passage = _passage(part, reading)
        passages = [passage] if passage.text and not passage.text.isspace() else []
        return passages, passages
    if part.media_type == "multipart/related":
        start = part.parameters.get("start", "").strip("<>")
        main = next((each for each in part.children if _cid(each) == start), part.children[0])
        versions = [_versions(main, part, reading)]
        for child in part.children:
            if child is not main and _cid(child) and not child.children:
                # Whatever its type, it is there for the main part to use.
                reading.files.append((child, part))
            elif child is not main:
                versions.append(_versions(child, part, reading))
    else:
        versions = [_versions(child, part, reading) for child in part.children]
    plain = [passages for passages, _ in versions if passages]
    rich = [passages for _, passages in versions if passages]
    if part.media_type == "multipart/alternative" and plain:
        return min(plain, key=_has_html), max(reversed(rich), key=_has_html)
    return [each for some in plain for each in some], [each for some in rich for each in some]


def _outside_parts(root: Part) -> list[_Passage]:
    """If all parts are empty, a wrong boundary has left the text before or after them."""
    is_encoded = any(
        "content-transfer-encoding" in each.fields and each.body for each in root.children
    )
    text, charset = read_text(bytes(root.body[:WINDOW]), None, is_html=False)
    text = _MIME_LINE.sub("", text).strip()
    return [_Passage(text, False, charset)] if text and not is_encoded else []


def _has_html(passages: list[_Passage]) -> bool:
    return any(each.is_html for each in passages)


def _is_file(part: Part) -> bool:
    if part.media_type not in ("text/plain", "text/html"):
        return True
    disposition = part.fields.get("content-disposition", "")
    if not disposition and "name" not in part.fields.get("content-type", "").lower():
        return False
    return disposition.lower().startswith("attachment") or bool(_file_name(part, None))


def _passage(part: Part, reading: _Reading) -> _Passage:
    is_html, usage = part.media_type == "text/html", reading.usage
    hint = _LEGACY_WORD.search(reading.subject, 0, 200)
    label = part.parameters.get("charset")
    text, charset = read_text(part.content(), label, is_html=is_html, otherwise=hint and hint[1])
    is_flowed = not is_html and part.parameters.get("format", "").lower() == "flowed"
    if is_flowed and usage.unflowed + len(text) <= MAX_UNFLOWED:
        usage.unflowed += len(text)
        text = unflow(text, delete_space=part.parameters.get("delsp", "").lower() == "yes")
    return _Passage(text, is_html, charset)


def _attachment(part: Part, id: str, charset: str | None, shown: set[str]) -> Attachment:
    cid = _cid(part)
    return Attachment(
        id=id,
        name=_file_name(part, charset),
        content_type=part.media_type,
        cid=cid,
        inline=cid in shown,
        content=part.content(),
        charset=part.parameters.get("charset"),
        method=part.parameters.get("method"),
    )


def _place(part: Part, parent: Part | None) -> Place:
    location = part.fields.get("content-location")
    return Place(
        within=parent.media_type if parent else "",
        is_attached=part.fields.get("content-disposition", "").lower().startswith("attachment"),
        is_alone=parent is None or len(parent.children) == 1,
        location=location and decode_words(decode_raw(location, None)).strip('"'),
    )


def _cid(part: Part) -> str | None:
    return decode_raw(part.fields.get("content-id", ""), None).strip("<> \t") or None


def _file_name(part: Part, charset: str | None) -> str | None:
    disposition = parameters(";" + part.fields.get("content-disposition", ""))
    name = parameter_text(disposition, "filename", charset)
    return clean_name(name or parameter_text(part.parameters, "name", charset))

"""Which parts of a message are its text, its HTML and its attachments (RFC 8621 section 4.1.4)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from mailstore.mime.charsets import ascii_compatible, decode
from mailstore.mime.fields import decode_raw, parameter_text, parameters
from mailstore.mime.flowed import unflow
from mailstore.mime.html_text import (
    MAX_HTML_READ,
    html_from_text,
    meta_charset,
    text_from_html,
    without_embedded_data,
)
from mailstore.mime.message import Attachment
from mailstore.mime.scanning import scan
from mailstore.mime.structure import Part

MAX_UNFLOWED = 4 * 1024 * 1024  # characters of a message; further text keeps its line breaks
_MAX_NAME_LENGTH = 255
_CID_LINK = re.compile(r""":(?<=[cC][iI][dD]:)([^\s"'<>)]++)""")
# Controls, and the marks that would let "photo<RLO>gnp.exe" pass for "photoexe.png".
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(slots=True)
class Body:
    text: str = ""
    html: str | None = None
    attachments: tuple[Attachment, ...] = ()
    charset: str | None = None  # the only hint at how raw headers are to be read
    has_two_versions: bool = False


@dataclass(slots=True)
class _Passage:
    text: str
    is_html: bool
    charset: str | None


@dataclass(slots=True)
class _Reading:
    """What the parts of one message share."""

    files: list[Part] = field(default_factory=list)
    unflowed: int = 0


def read_body(root: Part) -> Body:
    reading = _Reading()
    plain, rich = _versions(root, reading)
    files = reading.files
    text = "\n".join(_texts(plain))
    html = None
    if _has_html(rich):
        html = "\n".join(each.text if each.is_html else html_from_text(each.text) for each in rich)
    labels = [each.charset for each in plain + rich if each.charset]
    charset = ascii_compatible(labels[0] if labels else root.parameters.get("charset"))
    shown = {unquote(link[1]) for link in scan(_CID_LINK, html)} if html and files else set()
    attachments = [_attachment(part, n, charset, shown) for n, part in enumerate(files, 1)]
    return Body(text, html, tuple(attachments), charset, plain != rich)


def _texts(passages: list[_Passage]) -> Iterator[str]:
    """`MAX_HTML_READ` counts for all of them together. Plain text is never left out."""
    allowance = MAX_HTML_READ
    is_too_much = sum(len(each.text) for each in passages if each.is_html) > allowance
    for each in passages:
        if not each.is_html:
            yield each.text
        elif allowance:
            source = without_embedded_data(each.text)[:allowance] if is_too_much else each.text
            allowance -= len(source)
            yield text_from_html(source)


def _versions(part: Part, reading: _Reading) -> tuple[list[_Passage], list[_Passage]]:
    """The plainest and the richest way to read `part`. What is not text joins the files."""
    if not part.children:
        if _is_file(part):
            reading.files.append(part)
            return [], []
        passage = _passage(part, reading)
        passages = [passage] if passage.text and not passage.text.isspace() else []
        return passages, passages
    if part.media_type == "multipart/related":
        start = part.parameters.get("start", "").strip("<>")
        main = next((each for each in part.children if _cid(each) == start), part.children[0])
        versions = [_versions(main, reading)]
        for child in part.children:
            if child is not main and _cid(child) and not child.children:
                reading.files.append(
                    child
                )  # whatever its type, it is there for the main part to use
            elif child is not main:
                versions.append(_versions(child, reading))
    else:
        versions = [_versions(child, reading) for child in part.children]
    plain = [passages for passages, _ in versions if passages]
    rich = [passages for _, passages in versions if passages]
    if part.media_type == "multipart/alternative" and plain:
        return min(plain, key=_has_html), max(reversed(rich), key=_has_html)
    return [each for some in plain for each in some], [each for some in rich for each in some]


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
    content, is_html = part.content(), part.media_type == "text/html"
    charset = part.parameters.get("charset")
    if is_html and not charset:
        charset = ascii_compatible(meta_charset(content))
    text = decode(content, charset)
    text = text.replace("\r", "" if "\n" in text else "\n")
    is_flowed = not is_html and part.parameters.get("format", "").lower() == "flowed"
    if is_flowed and reading.unflowed + len(text) <= MAX_UNFLOWED:
        reading.unflowed += len(text)
        text = unflow(text, delete_space=part.parameters.get("delsp", "").lower() == "yes")
    return _Passage(text, is_html, charset)


def _attachment(part: Part, number: int, charset: str | None, shown: set[str]) -> Attachment:
    cid = _cid(part)
    return Attachment(
        id=str(number),
        name=_file_name(part, charset),
        content_type=part.media_type,
        cid=cid,
        inline=cid in shown,
        content=part.content(),
        charset=part.parameters.get("charset"),
    )


def _cid(part: Part) -> str | None:
    return decode_raw(part.fields.get("content-id", ""), None).strip("<> \t") or None


def _file_name(part: Part, charset: str | None) -> str | None:
    disposition = parameters(";" + part.fields.get("content-disposition", ""))
    name = parameter_text(disposition, "filename", charset)
    name = name or parameter_text(part.parameters, "name", charset)
    # A name is never a path (RFC 2183 section 2.3).
    name = _UNPRINTABLE.sub("", name).replace("\\", "/").rpartition("/")[2].strip()
    return name[-_MAX_NAME_LENGTH:] if name.strip(".") else None

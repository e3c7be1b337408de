"""What a reader is shown of the parts that hold more than a file: messages, reports, winmail.dat.

`body.py` numbers the parts as they were sent, and nothing here changes such a number, since
drafts and programs hold them. What is found inside part 2 is numbered 2.1, 2.2 and so on.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from mailstore.mime import smime, tnef
from mailstore.mime.body import Place, html_as_text, read_text
from mailstore.mime.compose_fields import media_type
from mailstore.mime.embedded_images import with_cid_links
from mailstore.mime.enriched import text_from_enriched
from mailstore.mime.file_types import UNKNOWN, clean_name, type_for
from mailstore.mime.html_text import html_from_text, is_wordless, shows_image
from mailstore.mime.message import Attachment, Mail
from mailstore.mime.preview import preview
from mailstore.mime.reports import (
    CALENDAR_TYPES,
    REPORT_TYPES,
    text_from_calendar,
    text_from_report,
)
from mailstore.mime.rtf import decompress_rtf, text_from_rtf
from mailstore.mime.scanning import scan
from mailstore.mime.structure import MAX_PARTS, Usage
from mailstore.mime.uuencoding import split_off_files

MAX_DEPTH = 10  # of parts that are opened inside each other
MAX_OPENED_BYTES = 64 * 1024 * 1024
MAX_CONVERTED_BYTES = 1024 * 1024  # of RTF, enriched text, reports and calendars
ENCRYPTED = "This message is encrypted. Open it in a mail app that has your key."

_MESSAGES = {"message/rfc822", "message/global", "message/news"}
_HEADERS = {"text/rfc822-headers", "message/global-headers"}
_SMIME = {"application/pkcs7-mime", "application/x-pkcs7-mime"}
_SIGNATURES = {
    "application/pkcs7-signature",
    "application/x-pkcs7-signature",
    "application/pgp-signature",
}
_SIGNATURE_NAMES = {None, "smime.p7s", "signature.asc", "OpenPGP_signature.asc"}
_ENRICHED = {"text/enriched", "text/richtext"}
_RTF = {"text/rtf", "application/rtf"}
_APPLE_DOUBLE = b"\x00\x05\x16\x07"  # RFC 1740 appendix B
_PGP_MESSAGE = "-----BEGIN PGP MESSAGE-----"
_CONTENT_FIELD = re.compile(rb"^content-type[ \t]*+:", re.IGNORECASE | re.MULTILINE)
_WORD = re.compile(r"\w{1,100}")
_PACKED = Place(within="", is_attached=True, is_alone=False, location=None)

ReadInner = Callable[[bytes, str], Mail]  # a message, and what its attachments' ids begin with


def unpack(
    mail: Mail, places: Mapping[str, Place], usage: Usage, prefix: str, read: ReadInner
) -> Mail:
    """`mail` itself, if its parts are all that there is to show."""
    text, html, files = mail.text, mail.html, mail.attachments
    # HTML without words must not hide the text, unless that only stands in for an image.
    if html and mail.has_two_versions and is_wordless(html) and preview(text):
        html = html + html_from_text(text) if shows_image(html) else None
    if html and not text and "<!--" in html:  # a comment that is never closed has hidden it all
        closed, end, rest = html.rpartition("-->")
        html = closed + end + rest.replace("<!--", "<!")
        text = html_as_text(html, usage)
    if "\nbegin " in text or text.startswith("begin "):
        text, found = split_off_files(text, at_most=MAX_PARTS - usage.parts)
        usage.parts += len(found)
        files += tuple(_file(f"{prefix}u{n}", *one) for n, one in enumerate(found, 1))
    if not files and html is mail.html and _PGP_MESSAGE not in text[:100]:
        return mail
    shown = _Shown(text, html, has_two_versions=mail.has_two_versions)
    _Unpacking(shown, places, usage, read).run(files)
    html, listed = "\n".join(shown.htmls) or None, shown.files
    if html:
        locations = {id: place.location for id, place in places.items() if place.location}
        html, listed = with_cid_links(html, listed, locations)
    return replace(
        mail,
        text="\n\n".join([*(each.rstrip() for each in shown.texts[:-1]), *shown.texts[-1:]]),
        html=html,
        attachments=tuple(listed),
        has_attachments=any(not file.inline for file in listed),
        has_two_versions=shown.has_two_versions,
        is_encrypted=shown.is_encrypted,
        packed=mail,
    )


class _Shown:
    """What has been found so far. `htmls` is empty for as long as all of it is plain text."""

    def __init__(self, text: str, html: str | None, *, has_two_versions: bool) -> None:
        self.texts = [text] if text.strip() else []
        self.htmls = [] if html is None else [html]
        self.files: list[Attachment] = []
        self.has_two_versions = has_two_versions
        self.is_encrypted = text.lstrip().startswith(_PGP_MESSAGE)

    @property
    def is_blank(self) -> bool:
        return not self.texts

    def append(self, text: str, html: str | None = None) -> None:
        if html and not self.htmls:
            self.htmls = [html_from_text(each) for each in self.texts]
        if html or (self.htmls and text):
            self.htmls.append(html or html_from_text(text))
        if text.strip():
            self.texts.append(text)

    def offer(self, html: str) -> bool:
        """Another version of the text that is there. Whether it was taken."""
        if self.htmls or is_wordless(html):
            return False
        self.htmls, self.has_two_versions = [html], True
        return True


@dataclass(frozen=True, slots=True)
class _Unpacking:
    shown: _Shown
    places: Mapping[str, Place]
    usage: Usage
    read: ReadInner

    def run(self, files: tuple[Attachment, ...]) -> None:
        for file in files:
            self.open(file)
        self.find_body()
        self.add_messages()
        if self.shown.is_encrypted and self.shown.is_blank:
            self.shown.append(ENCRYPTED)

    def place(self, file: Attachment) -> Place:
        return self.places.get(file.id, _PACKED)

    def may_open(self, file: Attachment, size: int) -> bool:
        if file.id.count(".") >= MAX_DEPTH or self.usage.opened + size > MAX_OPENED_BYTES:
            return False
        self.usage.opened += size
        return True

    def convertible(self, content: bytes) -> bytes:
        content = content[: MAX_CONVERTED_BYTES - self.usage.converted]
        self.usage.converted += len(content)
        return content

    def convertible_text(self, file: Attachment) -> str:
        return read_text(self.convertible(file.content), file.charset, is_html=False)[0]

    def open(self, file: Attachment) -> None:
        """Shows what is in `file`, and lists it unless that is all there is to it."""
        kind, place = file.content_type, self.place(file)
        if _is_packaging(file, place):
            return
        if place.within == "multipart/encrypted":
            self.shown.is_encrypted = True
        elif kind in _SMIME or file.name == "smime.p7m":
            if self.open_smime(file):
                return
        elif file.content.startswith(tnef.SIGNATURE):
            if self.open_tnef(file):
                return
        elif kind in _MESSAGES | _HEADERS or (file.name or "").lower().endswith(".eml"):
            if self.may_open(file, len(file.content)):
                inner = self.read(file.content, f"{file.id}.")
                is_mail = inner.headers or (kind in _MESSAGES and b"\0" not in file.content)
                file = replace(file, message=inner) if is_mail else file
        elif kind in REPORT_TYPES:
            self.shown.append(text_from_report(self.convertible_text(file)))
        elif kind in _ENRICHED and not (place.is_attached or file.name):
            is_whole = self.usage.converted + len(file.content) <= MAX_CONVERTED_BYTES
            if place.within != "multipart/alternative" or self.shown.is_blank:
                self.shown.append(self.as_text(file))
            if is_whole:
                return
        self.shown.files.append(file)

    def open_smime(self, file: Attachment) -> bool:
        if smime.is_encrypted(file.content):
            self.shown.is_encrypted |= self.shown.is_blank or file.name in (None, "smime.p7m")
            return False
        content = smime.content_of(file.content, at_most=MAX_OPENED_BYTES - self.usage.opened + 1)
        if content is None or not self.may_open(file, len(content)):
            return False
        # A signed document, such as invoice.pdf.p7m, is a file whose signature matters.
        if file.name not in (None, "smime.p7m") and not _CONTENT_FIELD.search(content, 0, 4096):
            return False
        inner = self.read(content, f"{file.id}.")
        self.shown.append(inner.text, inner.html)
        self.shown.files += inner.attachments
        self.shown.has_two_versions |= inner.has_two_versions
        self.shown.is_encrypted |= inner.is_encrypted
        return bool(inner.text or inner.html or inner.attachments)

    def open_tnef(self, file: Attachment) -> bool:
        if not self.may_open(file, len(file.content)):
            return False
        shown, contents = (
            self.shown,
            tnef.read(file.content, max_files=MAX_PARTS - self.usage.parts),
        )
        self.usage.parts += len(contents.files)
        text = contents.text.strip() or html_as_text(contents.html, self.usage)
        if not text and contents.compressed_rtf:
            room = MAX_CONVERTED_BYTES - self.usage.converted
            text = text_from_rtf(
                self.convertible(decompress_rtf(contents.compressed_rtf, at_most=room))
            )
        earlier = shown.texts[0] if shown.texts else ""
        is_version = bool(earlier) and _repeats(text, earlier)
        if not (is_version and (shown.offer(contents.html) or _adds_no_word(text, earlier))):
            shown.append(text, contents.html)
            shown.has_two_versions |= bool(contents.html and contents.text)
        for number, one in enumerate(contents.files, 1):
            inner = _file(f"{file.id}.{number}", one.name, one.content, one.content_type)
            self.open(replace(inner, cid=one.cid.strip("<>") or None))
        return contents.is_whole

    def find_body(self) -> None:
        """A part with a file name, or of another type, is the text if there is no other."""
        shown = self.shown
        for file in shown.files:
            place = self.place(file)
            is_meant = (not place.is_attached or len(shown.files) == 1) and not file.inline
            is_version = place.within == "multipart/alternative" and not shown.htmls
            if file.content_type == "text/html" and is_meant and (shown.is_blank or is_version):
                html = read_text(file.content, file.charset, is_html=True)[0]
                if shown.is_blank:
                    shown.append(html_as_text(html, self.usage), html)
                else:
                    shown.offer(html)
            elif shown.is_blank and (
                file.content_type in CALENDAR_TYPES or (is_meant and _is_text(file))
            ):
                shown.append(self.as_text(file))

    def as_text(self, file: Attachment) -> str:
        kind = file.content_type
        if kind in CALENDAR_TYPES:
            return text_from_calendar(self.convertible(file.content), file.charset)
        if kind in _ENRICHED:
            source = self.convertible_text(file)
            return text_from_enriched(source, is_richtext=kind == "text/richtext")
        if kind in _RTF:
            return text_from_rtf(self.convertible(file.content))
        return read_text(file.content, file.charset, is_html=False)[0]

    def add_messages(self) -> None:
        """Those of a digest or an inline forward are read on, and any if there is nothing else."""
        is_blank, texts = self.shown.is_blank, []
        for file in self.shown.files:
            place = self.place(file)
            is_inline = not place.is_attached and place.within != "multipart/report"
            if file.message and (is_blank or is_inline or place.within == "multipart/digest"):
                texts.append(f"{file.message.heading}\n{file.message.text}".strip())
        self.shown.append("\n\n".join(texts))


def _file(id: str, name: str, content: bytes, content_type: str = "") -> Attachment:
    clean, kind = clean_name(name), media_type(content_type)
    return Attachment(id, clean, type_for(clean) if kind == UNKNOWN else kind, None, False, content)


def _is_packaging(file: Attachment, place: Place) -> bool:
    """A detached signature, a resource fork, or the label on encrypted mail."""
    kind, is_signed = file.content_type, place.within == "multipart/signed"
    if kind in _SIGNATURES:
        return not place.is_alone and (is_signed or file.name in _SIGNATURE_NAMES)
    if kind == "application/applefile":
        return place.within == "multipart/appledouble" or file.content.startswith(_APPLE_DOUBLE)
    if kind == "application/pgp-encrypted":
        return place.within == "multipart/encrypted"
    return is_signed and file.name is not None and file.name in _SIGNATURE_NAMES


def _is_text(file: Attachment) -> bool:
    kind = file.content_type
    return not file.message and (
        kind.startswith("text/") or kind in ("application/pgp", "message/partial")
    )


def _repeats(text: str, earlier: str) -> bool:
    """Outlook sends its text beside winmail.dat as well, with other line breaks and links."""
    words, known = text[:2000].split(), set(earlier[:8000].split())
    return 2 * sum(word in known for word in words) >= len(words)


def _adds_no_word(text: str, earlier: str) -> bool:
    known = {word[0] for word in scan(_WORD, earlier[: 2 * len(text) + 8000])}
    return all(word[0] in known for word in scan(_WORD, text))

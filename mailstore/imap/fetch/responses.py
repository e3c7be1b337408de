"""The FETCH response for one message, in pieces."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from functools import partial

from mailstore.errors import NotFound
from mailstore.imap.fetch import structure
from mailstore.imap.fetch.extracts import Extract, extract_of
from mailstore.imap.fetch.request import Request, Section
from mailstore.imap.state.flags import flag_list
from mailstore.imap.state.session import Session
from mailstore.imap.syntax.dates import format_date_time
from mailstore.imap.syntax.strings import NIL, literal, string, without_nul
from mailstore.mail.model.outlines import Outline, decoded_size
from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.uids import UidEntry
from mailstore.mime.header_lines import select_fields
from mailstore.mime.line_ends import Window, to_crlf
from mailstore.offloading import offload
from mailstore.service import sections
from mailstore.service.sections import Loaded
from mailstore.service.spool import Spool


class Response:
    def __init__(self, session: Session, request: Request, entry: UidEntry, loaded: Loaded) -> None:
        """Raises `No` if the request cannot be answered for this message."""
        self._session, self._request, self._entry, self._loaded = session, request, entry, loaded
        self._outline = loaded.outline if request.needs_outlines else None
        self._extracts = [self._extract_of(section) for section in request.sections]

    async def pieces(self, attributes: Sequence[str]) -> AsyncGenerator[bytes, None]:
        """None comes until the first section is at hand. Raises `NotFound` if that is gone."""
        outline = self._loaded.encoded_outline
        opening = await offload(
            self._session.selected.access.account.id,
            decoded_size(outline) if outline else 0,
            partial(self._opening, attributes),
        )
        unsent, space = opening, b" " if attributes else b""
        for section, extract in zip(self._request.sections, self._extracts, strict=True):
            named = b"%b%b%b " % (unsent, space, section.label)
            try:
                data = await self._read(section, extract)
            except NotFound:
                if unsent:
                    raise
                yield named + (b"0" if section.is_size else NIL)
                continue
            if isinstance(data, bytes):
                yield named + _formatted(section, data)
            else:
                with data:
                    yield named + await _announcement(section, data)
                    async for piece in data.pieces():
                        yield piece if section.is_decoded else without_nul(piece)
            if not unsent:  # many sections may cost much, and still fill no buffer
                await asyncio.sleep(0)
            unsent, space = b"", b" "
        yield unsent + b")"

    def _extract_of(self, section: Section) -> Extract:
        if section.is_whole_message:
            return Extract(range(self._loaded.record.fixed.crlf_size))
        return extract_of(section, self._outlined.root, rev2=self._session.rev2)

    @property
    def _outlined(self) -> Outline:
        assert self._outline
        return self._outline

    def _opening(self, attributes: Sequence[str]) -> bytes:
        items = b" ".join([b"%b %b" % (name.encode(), self._value(name)) for name in attributes])
        return b"%d FETCH (%b" % (self._session.selected.sequence_number(self._entry.uid), items)

    def _value(self, attribute: str) -> bytes:
        session, entry, record = self._session, self._entry, self._loaded.record
        match attribute:
            case "UID":
                return b"%d" % entry.uid
            case "FLAGS":
                selected = session.selected
                return flag_list(selected, entry.flags, recent=entry.uid in selected.recent)
            case "MODSEQ":
                return b"(%d)" % entry.modseq
            case "INTERNALDATE":
                return format_date_time(record.fixed.received_at)
            case "RFC822.SIZE":
                return b"%d" % record.fixed.crlf_size
            case "PREVIEW":
                return string(summary_of(record.summary).preview.encode())
            case "ENVELOPE":
                return structure.envelope(self._outlined.root)
        extended = attribute == "BODYSTRUCTURE"
        return structure.body(self._outlined.root, extended=extended, rev2=session.rev2)

    async def _read(self, section: Section, extract: Extract) -> bytes | Spool:
        access, (record, _, raw), part = self._session.selected.access, self._loaded, section.part
        span, make = extract
        if section.is_in_outline and (header := self._outlined.header) is not None:
            return select_fields(header, section.fields)[part]
        if make is None:
            span = span[part]
            cut = slice(span.start, span.stop)
            if raw is None:
                return await sections.crlf_text(access, record, cut)
            return (raw if len(raw) == record.fixed.crlf_size else to_crlf(raw))[cut]
        if raw is not None:
            window = Window(raw, record.fixed.crlf_size)
            return (await offload(access.account.id, len(span), partial(make, window)))[part]
        form = (span, section.text, section.fields, section.is_size, bool(section.path))
        made = await sections.made_from(access, record, span, make, part=part, cache_as=form)
        if section.is_size:
            with made:
                return await made.read()
        return made


def _formatted(section: Section, data: bytes) -> bytes:
    if section.is_size:
        return data
    if section.is_decoded and b"\0" in data:
        return b"~{%d}\r\n%b" % (len(data), data)
    return literal(data)


async def _announcement(section: Section, data: Spool) -> bytes:
    """Only what holds a NUL is sent as a literal8 (RFC 3516 section 4.3)."""
    has_nul = section.is_decoded and any([b"\0" in piece async for piece in data.pieces()])
    return b"%b{%d}\r\n" % (b"~" if has_nul else b"", data.size)

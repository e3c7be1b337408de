"""Finding where a command ends, which needs no knowledge of its arguments.

A command is a line, unless that ends by announcing a literal. Then it goes on with so many bytes
and another line. A client waits for a `+` before it sends `{n}`, and sends `{n+}` unasked (RFC
7888). So a refused command ends at its first `{n}`, while each `{n+}` must be read and dropped, or
its bytes would be taken for commands.
"""

import re

from mailstore.errors import Unavailable
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.status import Bad, Bye, No
from mailstore.imap.syntax.wire import Wire
from mailstore.service.spool import Spool

_TAG = re.compile(rb'[^\x00-\x20\x7f-\xff(){%*"\\+]{1,255}(?= |\Z)')
_ANNOUNCEMENT = re.compile(rb"\{(\d{1,20})(\+?)\}\Z")
_LONGEST_ANNOUNCEMENT = 32
_APPEND_PAST_ITS_FOLDER = re.compile(rb"[^ ]{1,255} APPEND (?!\{\d+\+?\}\Z)", re.IGNORECASE)
_PIECE_BYTES = 64 << 10


class Refused(Exception):
    """What the client sent has been read to its end, and is no command that can be run."""

    def __init__(self, tag: bytes, status: Bad | No) -> None:
        self.tag, self.status = tag, status


async def read_command(wire: Wire, messages: Spool) -> Command:
    """The messages of an APPEND go into `messages`."""
    while not (frame := await _Frame(wire, messages).read()).text:
        pass  # some apps send empty lines
    tag = _TAG.match(frame.text)
    if tag is None:
        raise Refused(b"*", Bad("A command begins with a tag."))
    if frame.refusal:
        raise Refused(bytes(tag[0]), frame.refusal)
    try:
        return Command(bytes(tag[0]), bytes(frame.text[tag.end() :]), messages)
    except Bad as bad:
        raise Refused(bytes(tag[0]), bad) from None


async def read_reply(wire: Wire) -> bytes:
    """The line with which a client answers a `+`."""
    frame = await _Frame(wire, None).read()
    if frame.refusal:
        raise frame.refusal
    return bytes(frame.text)


class _Frame:
    def __init__(self, wire: Wire, messages: Spool | None) -> None:
        """Without `messages` it is a reply, which has no literals."""
        self.text = bytearray()
        self.refusal: Bad | No | None = None
        self._wire, self._messages = wire, messages
        self._discarded = 0

    async def read(self) -> "_Frame":
        while announced := _ANNOUNCEMENT.search(await self._read_line()):
            size, client_waits = int(announced[1]), not announced[2]
            spool = self._messages if _APPEND_PAST_ITS_FOLDER.match(self.text) else None
            self._admit(size, spool)
            if client_waits:
                if self.refusal:
                    break
                await self._wire.ask_for_more(b"Go ahead.")
            self._keep(b"\r\n")
            await self._read_literal(size, spool)
        return self

    async def _read_line(self) -> bytes:
        """Gives its last bytes, however long it is."""
        tail = b""
        while not tail.endswith(b"\n"):
            piece = await self._wire.readline(min(self._wire.limits.command_bytes, _PIECE_BYTES))
            tail = (tail + piece[-_LONGEST_ANNOUNCEMENT:])[-_LONGEST_ANNOUNCEMENT:]
            self._keep(piece)
        ending = 2 if tail.endswith(b"\r\n") else 1
        if not self.refusal:
            del self.text[-ending:]
        return tail[:-ending]

    def _admit(self, size: int, spool: Spool | None) -> None:
        limits = self._wire.limits
        if self.refusal:
            return
        if self._messages is None:
            self.refusal = Bad("No literal can come here.")
        elif spool is None:
            self._require_room(size)
        elif not limits.message_bytes:
            self.refusal = Bad("Sign in first.")
        elif spool.size + size > limits.message_bytes:
            self.refusal = No(f"An APPEND may have {limits.message_bytes} bytes.", "TOOBIG")

    async def _read_literal(self, size: int, spool: Spool | None) -> None:
        if self.refusal:
            self._require_patience(size)
        while size:
            piece = await self._wire.read(min(size, _PIECE_BYTES))
            size -= len(piece)
            if spool is None or self.refusal:
                self._keep(piece)
                continue
            try:
                await spool.write(piece)
            except Unavailable as error:
                self.refusal = No(str(error), "UNAVAILABLE")

    def _keep(self, data: bytes) -> None:
        if not self.refusal:
            self._require_room(len(data))
        if self.refusal:
            self._require_patience(len(data))
            self._discarded += len(data)
        else:
            self.text += data

    def _require_room(self, size: int) -> None:
        most = self._wire.limits.command_bytes
        if len(self.text) + size > most:
            self.refusal = Bad(f"A command may have {most} bytes.", "TOOBIG")

    def _require_patience(self, size: int) -> None:
        if self._discarded + size > self._wire.limits.discarded_bytes:
            raise Bye("That command is far too long.", "TOOBIG")

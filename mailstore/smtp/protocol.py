"""One LMTP connection (RFC 2033).

aiosmtpd reads the commands. The message is read here, in blocks, because aiosmtpd reads it line
by line, refuses long lines, and answers a refusal once where LMTP needs once for each recipient.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from aiosmtpd.lmtp import LMTP
from aiosmtpd.smtp import Envelope, Session, syntax

from mailstore.errors import Unavailable
from mailstore.service.spool import Spool

log = logging.getLogger(__name__)

Delivery = Callable[[str, Spool], Awaitable[str]]
"""The reply for one recipient, given the sender and the message. It never raises."""

Check = Callable[[str, str, int], Awaitable[Delivery | str]]
"""How to deliver, or the reply that refuses to, given the client, the recipient and the size."""

MAX_RECIPIENTS = 1000
PATIENCE = 300.0  # seconds for a command (RFC 5321 section 4.5.3.2.7), or for `_PROGRESS_BYTES`
_PROGRESS_BYTES = 64 << 10
LOCAL_ERROR = "451 4.3.0 Local error; try again later"
_END = b"\r\n.\r\n"


class _Envelope(Envelope):
    def __init__(self) -> None:
        super().__init__()
        self.deliveries: list[Delivery] = []


class Connection(LMTP):
    line_length_limit = 64 * 1024  # also how far the socket is read ahead

    def __init__(self, check: Check, *, hostname: str, max_size: int) -> None:
        super().__init__(
            _Commands(check),
            hostname=hostname,
            ident="mailstore LMTP",
            data_size_limit=max_size,
            enable_SMTPUTF8=True,
            timeout=PATIENCE,
            loop=asyncio.get_running_loop(),
        )
        self._max_size = max_size
        self._delivering = asyncio.Lock()

    async def end(self, patience: float) -> None:
        """Lets a message that has begun be answered, and says goodbye (RFC 5321 section 3.8)."""
        with suppress(TimeoutError, ConnectionError):
            async with asyncio.timeout(patience), self._delivering:
                if self.transport:
                    await self.push("421 4.3.2 Shutting down")
        if self.transport:
            self.transport.close()

    @syntax("DATA")
    async def smtp_DATA(self, arg: str) -> None:
        envelope = self.envelope
        if not isinstance(envelope, _Envelope) or not envelope.deliveries:
            await self.push("503 5.5.1 No valid recipients")
            return
        async with self._delivering:
            await self._deliver(envelope)

    def _create_envelope(self) -> _Envelope:
        return _Envelope()

    def _timeout_cb(self) -> None:
        """aiosmtpd would close, which waits for a client that may never read."""
        if isinstance(self.transport, asyncio.Transport):
            self.transport.write(b"421 4.4.2 Timed out\r\n")
            self.transport.abort()

    async def _deliver(self, envelope: _Envelope) -> None:
        await self.push("354 End data with <CR><LF>.<CR><LF>")
        sender = "" if envelope.mail_from == "<>" else envelope.mail_from or ""
        replies = []
        with Spool() as message:
            refusal = await self._receive(message)
            self._set_post_data_state()  # type: ignore[no-untyped-call]
            for deliver in envelope.deliveries:
                self._reset_timeout()
                replies.append(refusal or await deliver(sender, message))
        await self.push("\r\n".join(replies))

    async def _receive(self, message: Spool) -> str | None:
        """Reads to the lone dot, whatever comes. Gives the reply if the message cannot be taken."""
        refusal, size = None, 0
        async for block in self._blocks():
            if (size + len(block)) // _PROGRESS_BYTES > size // _PROGRESS_BYTES:
                self._reset_timeout()
            size += len(block)
            if size > self._max_size:
                refusal = f"552 5.3.4 A message may have {self._max_size} bytes"
            elif refusal is None:
                try:
                    await message.write(block)
                except Unavailable:
                    refusal = "452 4.3.1 There is no room for the message; try again later"
        return refusal

    async def _blocks(self) -> AsyncIterator[bytes]:
        """The message, without the dots that escape others (RFC 5321 section 4.5.2)."""
        is_first = True
        held = b"\r\n"  # so that the first line starts like any other
        ended = False
        while not ended:
            received = await self._reader.read(1 << 30)  # all that is buffered
            if not received:
                raise ConnectionResetError
            data = held + received
            if ended := (end := data.find(_END)) >= 0:
                self._reader.feed_data(data[end + len(_END) :])  # pipelined commands
                cut = end + 2
            else:
                # Hold back what may be the start of the end, or of an escaped dot.
                cut = data.find(b"\r", 1 - len(_END))
                cut = cut if cut >= 0 else len(data)
            block, held = data[:cut].replace(b"\r\n.", b"\r\n"), data[cut:]
            if block:
                yield block[2:] if is_first else block
                is_first = False


class _Commands:
    """The hooks that aiosmtpd calls by name."""

    def __init__(self, check: Check) -> None:
        self._check = check

    async def handle_EHLO(
        self, server: LMTP, session: Session, envelope: Envelope, hostname: str, lines: list[str]
    ) -> list[str]:
        session.host_name = hostname
        return [*lines[:-1], "250-PIPELINING", "250 ENHANCEDSTATUSCODES"]

    async def handle_RCPT(
        self, server: LMTP, session: Session, envelope: _Envelope, address: str, options: list[str]
    ) -> str:
        if len(envelope.rcpt_tos) >= MAX_RECIPIENTS:
            return f"452 4.5.3 A message may have {MAX_RECIPIENTS} recipients"
        found = await self._check(_client(session), address, _declared_size(envelope))
        if isinstance(found, str):
            return found
        envelope.rcpt_tos.append(address)
        envelope.deliveries.append(found)
        return "250 2.1.5 OK"

    async def handle_exception(self, error: Exception) -> str:
        """aiosmtpd would answer 500, and the mail server would bounce the mail."""
        log.error("LMTP command failed", exc_info=error)
        return LOCAL_ERROR


def _client(session: Session) -> str:
    assert session.peer is not None
    return session.peer[0]


def _declared_size(envelope: Envelope) -> int:
    """What MAIL said (RFC 1870), or 0. aiosmtpd has checked the last SIZE, if there are several."""
    sizes = [option[5:] for option in envelope.mail_options if option.startswith("SIZE=")]
    return int(sizes[-1]) if sizes else 0

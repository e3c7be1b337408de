"""What LMTP and submission share: the order of commands in a transaction (RFC 5321 section 3.3)."""

import logging
import socket
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from mailstore.connections import Connection
from mailstore.connections.dialogue import LINE_BYTES, Dialogue, Ended, Ending, LineTooLong
from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.service.spool import Spool
from mailstore.smtp import data
from mailstore.smtp.syntax import Refusal, Sender, recipient_in, sender_in

log = logging.getLogger(__name__)

R = TypeVar("R")  # a recipient who has been accepted

PATIENCE = 300.0  # seconds for a command (RFC 5321 section 4.5.3.2.7)
LOCAL_ERROR = "451 4.3.0 Local error; try again later"
# In a row. The head of a request from a web page has more lines, so its body is never obeyed.
_MAX_UNKNOWN = 5
_EXTENSIONS = (f"SIZE {MAX_MESSAGE_BYTES}", "8BITMIME", "SMTPUTF8", "PIPELINING")
_ENDINGS = {
    Ending.SILENT: "4.4.2",
    Ending.STOPPING: "4.3.2",
    Ending.REVOKED: "4.7.0",
    Ending.CHATTY: "4.7.0",
}


class Session(ABC, Generic[R]):
    def __init__(self, connection: Connection) -> None:
        self.dialogue = Dialogue(connection, PATIENCE)
        self.commands: dict[str, Callable[[str], Awaitable[None]]] = {
            "MAIL": self._mail,
            "RCPT": self._rcpt,
            "DATA": self._data,
            "RSET": self._rset,
            "NOOP": self._noop,
            "VRFY": self._vrfy,
            "QUIT": self._quit,
        }
        self.is_greeted = False
        self.sender: Sender | None = None
        self.recipients: list[R] = []
        self.host = socket.gethostname()
        self._is_over = False
        self._unknown = 0

    @abstractmethod
    async def check_sender(self, address: str) -> None:
        """Raises `Refusal`, as may the next two."""

    @abstractmethod
    async def check_recipient(self, address: str, sender: Sender) -> R: ...

    @abstractmethod
    async def answer_message(self, sender: Sender, message: Spool | str) -> None:
        """It is given a reply in place of a message that could not be received."""

    async def run(self, protocol: str) -> None:
        with self.dialogue as dialogue:
            try:
                await dialogue.say(f"220 {self.host} {protocol} mailstore")
                while not self._is_over:
                    await self.answer_next()
            except Ended as ended:  # RFC 5321 section 3.8
                await dialogue.say(f"421 {_ENDINGS[ended.why]} {ended.why.value}")

    async def answer_next(self) -> None:
        try:
            line = (await self.dialogue.line()).decode(errors="surrogateescape")
            verb, _, argument = line.partition(" ")
            if command := self.commands.get(verb.upper()):
                self._unknown = 0
                await command(argument.strip(" "))
            else:
                await self._refuse_unknown()
        except Refusal as refusal:
            await self.dialogue.say(str(refusal))
        except LineTooLong:
            await self.dialogue.say(f"500 5.5.6 A line may have {LINE_BYTES} bytes")
        except (Ended, OSError):
            raise
        except Exception:  # a reply of 500 would have the mail bounced
            log.exception("An SMTP command failed")
            await self.dialogue.say(LOCAL_ERROR)

    async def greet(self, client: str, extensions: tuple[str, ...] | None = ()) -> None:
        """Without `extensions`, not even those that all sessions have are named."""
        if not client:
            raise Refusal("501 5.5.4 Name your host")
        self.reset()
        self.is_greeted = True
        named = () if extensions is None else (*_EXTENSIONS, *extensions, "ENHANCEDSTATUSCODES")
        *first, last = self.host, *named
        await self.dialogue.say(*(f"250-{line}" for line in first), f"250 {last}")

    def require_greeting(self) -> None:
        if not self.is_greeted:
            raise Refusal("503 5.5.1 Say hello first")

    def reset(self) -> None:
        self.sender, self.recipients = None, []

    async def _mail(self, argument: str) -> None:
        self.require_greeting()
        if self.sender:
            raise Refusal("503 5.5.1 A message has been begun already")
        sender = sender_in(argument)
        await self.check_sender(sender.address)
        if sender.size > MAX_MESSAGE_BYTES:
            raise Refusal(data.TOO_LARGE)
        self.sender = sender
        await self.dialogue.say("250 2.1.0 OK")

    async def _rcpt(self, argument: str) -> None:
        if not self.sender:
            raise Refusal("503 5.5.1 MAIL comes first")
        self.recipients.append(await self.check_recipient(recipient_in(argument), self.sender))
        await self.dialogue.say("250 2.1.5 OK")

    async def _data(self, argument: str) -> None:
        if not (self.sender and self.recipients):
            raise Refusal("503 5.5.1 No valid recipients")
        await self.dialogue.say("354 End data with <CR><LF>.<CR><LF>")
        try:
            with Spool() as message:
                refusal = await data.receive(self.dialogue, message)
                await self.answer_message(self.sender, refusal or message)
        finally:
            self.reset()

    async def _rset(self, argument: str) -> None:
        self.reset()
        await self.dialogue.say("250 2.0.0 OK")

    async def _noop(self, argument: str) -> None:
        await self.dialogue.say("250 2.0.0 OK")

    async def _vrfy(self, argument: str) -> None:
        await self.dialogue.say("252 2.5.0 Send the message, and it will be tried")

    async def _quit(self, argument: str) -> None:
        self._is_over = True
        await self.dialogue.say("221 2.0.0 Bye")

    async def _refuse_unknown(self) -> None:
        self._unknown += 1
        self._is_over = self._unknown >= _MAX_UNKNOWN
        if self._is_over:
            raise Refusal("421 4.7.0 Too many unknown commands")
        raise Refusal("500 5.5.2 There is no such command")

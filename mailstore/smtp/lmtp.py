"""One LMTP connection (RFC 2033), on which each recipient gets a reply after the message."""

import logging
from collections.abc import Sequence
from ipaddress import ip_address

from mailstore.connections import Connection
from mailstore.connections.listening import Network
from mailstore.errors import NotFound, OverQuota, TryLater
from mailstore.metrics import LMTP_RECIPIENTS
from mailstore.service.receiving import (
    Destination,
    NoAccounts,
    NotPassedOn,
    Receiver,
    RefusedByFilter,
)
from mailstore.service.spool import Spool
from mailstore.smtp.session import LOCAL_ERROR, Session
from mailstore.smtp.syntax import Refusal, Sender

log = logging.getLogger(__name__)

MAX_RECIPIENTS = 1000

_REPLIES: dict[type[Exception], str] = {
    NotFound: "550 5.1.1 No such user here",
    NotPassedOn: "554 5.7.1 The message cannot be passed back to the first sender",
    OverQuota: "452 4.2.2 The mailbox is full",
    TryLater: "451 4.3.0 The mail store is not available; try again later",
    NoAccounts: "451 4.3.5 The mail store has no accounts; try again later",
}
_REFUSALS = tuple(_REPLIES)
# This may be an operator's slip, for which no mail should bounce.
_STRANGER = "451 4.7.1 Mail is not taken from this client"


async def serve(receiver: Receiver, clients: Sequence[Network], connection: Connection) -> None:
    """Without `clients`, any may deliver."""
    is_known = not clients or any(ip_address(connection.client) in each for each in clients)
    if is_known:  # its address is all the credential that a mail server has
        connection.signed_in(connection.client)
    await _Lmtp(receiver, connection, is_known).run("LMTP")


class _Lmtp(Session[tuple[Destination, str]]):
    def __init__(self, receiver: Receiver, connection: Connection, is_known: bool) -> None:
        super().__init__(connection)
        self.commands["LHLO"] = self.greet
        self._receiver, self._is_known = receiver, is_known

    async def check_sender(self, address: str) -> None:
        """The mail server has judged that."""

    async def check_recipient(self, address: str, sender: Sender) -> tuple[Destination, str]:
        if not self._is_known:
            client = self.dialogue.connection.client
            log.warning("LMTP refused %s, which --lmtp does not name in ?from=", client)
            raise Refusal(_counted(_STRANGER))
        if len(self.recipients) >= MAX_RECIPIENTS:
            raise Refusal(f"452 4.5.3 A message may have {MAX_RECIPIENTS} recipients")
        try:
            return await self._receiver.accept(address, sender.size), address
        except _REFUSALS as error:
            reply = _reply_to(error)
        self._receiver.note_refusal(
            None, reply, sender=sender.address, recipient=address, size=sender.size
        )
        raise Refusal(_counted(reply))

    async def answer_message(self, sender: Sender, message: Spool | str) -> None:
        replies = [
            message if isinstance(message, str) else await self._deliver(*to, sender, message)
            for to in self.recipients
        ]
        await self.dialogue.say(*map(_counted, replies))

    async def _deliver(self, to: Destination, address: str, sender: Sender, message: Spool) -> str:
        try:
            await self._receiver.deliver(to, message, sender=sender.address, recipient=address)
        except RefusedByFilter as refusal:  # which the delivery has logged
            return f"550 5.7.1 {refusal}"
        except _REFUSALS as error:
            reply = _reply_to(error)
        except Exception:
            log.exception("Delivery to %r failed", address)
            reply = LOCAL_ERROR
        else:
            return "250 2.0.0 Stored"
        self._receiver.note_refusal(
            to, reply, sender=sender.address, recipient=address, size=message.size
        )
        return reply


def _reply_to(error: Exception) -> str:
    return next(reply for kind, reply in _REPLIES.items() if isinstance(error, kind))


def _counted(reply: str) -> str:
    """For the last reply that a recipient gets."""
    outcome = {"2": "stored", "4": "deferred", "5": "refused"}[reply[0]]
    LMTP_RECIPIENTS.labels("full" if reply == _REPLIES[OverQuota] else outcome).inc()
    return reply

"""The reply that a recipient gets at RCPT, and after the message."""

import logging
from collections.abc import Sequence
from functools import partial
from ipaddress import IPv4Network, IPv6Network, ip_address

from mailstore.accounts.model import Account
from mailstore.errors import NotFound, OverQuota, TryLater
from mailstore.service.core import Service
from mailstore.service.receiving import NoAccounts, Receiver
from mailstore.service.spool import Spool
from mailstore.smtp.protocol import LOCAL_ERROR, Delivery

log = logging.getLogger(__name__)

Network = IPv4Network | IPv6Network

_REPLIES: dict[type[Exception], str] = {
    NotFound: "550 5.1.1 No such user here",
    OverQuota: "452 4.2.2 The mailbox is full",
    TryLater: "451 4.3.0 The mail store is not available; try again later",
    NoAccounts: "451 4.3.5 The mail store has no accounts; try again later",
}
_REFUSALS = tuple(_REPLIES)
# This may be an operator's slip, for which no mail should bounce.
_STRANGER = "451 4.7.1 Mail is not taken from this client"


class Recipients:
    def __init__(self, service: Service, clients: Sequence[Network]) -> None:
        """Without `clients`, any may deliver."""
        self._receiver = Receiver(service)
        self._clients = clients

    async def check(self, client: str, recipient: str, size: int) -> Delivery | str:
        if self._clients and not any(ip_address(client) in each for each in self._clients):
            log.warning("LMTP refused %s, which --lmtp does not name in ?from=", client)
            return _STRANGER
        try:
            account = await self._receiver.account_for(recipient, size)
        except _REFUSALS as error:
            return _reply_to(error)
        return partial(self._deliver, account, recipient)

    async def _deliver(self, account: Account, recipient: str, sender: str, message: Spool) -> str:
        try:
            await self._receiver.deliver(account, message, sender=sender, recipient=recipient)
        except _REFUSALS as error:
            return _reply_to(error)
        except Exception:
            log.exception("Delivery to %r failed", recipient)
            return LOCAL_ERROR
        return "250 2.0.0 Stored"


def _reply_to(error: Exception) -> str:
    return next(reply for kind, reply in _REPLIES.items() if isinstance(error, kind))

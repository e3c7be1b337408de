"""The reply that a recipient gets at RCPT, and after the message."""

import logging
from collections.abc import Sequence
from functools import partial
from ipaddress import IPv4Network, IPv6Network, ip_address

from mailstore.accounts import directory, records
from mailstore.accounts.model import Account
from mailstore.engines.fallback import falling_back
from mailstore.errors import NotFound, OverQuota, TryLater
from mailstore.jobs.delivery import deliver, has_room
from mailstore.mailbox.worker import Worker
from mailstore.smtp.protocol import LOCAL_ERROR, Delivery

log = logging.getLogger(__name__)

Network = IPv4Network | IPv6Network

_UNKNOWN = "550 5.1.1 No such user here"
_FULL = "452 4.2.2 The mailbox is full"
_STORE_AWAY = "451 4.3.0 The mail store is not available; try again later"
# These two may be an operator's slip, for which no mail should bounce.
_NO_ACCOUNTS = "451 4.3.5 The mail store has no accounts; try again later"
_STRANGER = "451 4.7.1 Mail is not taken from this client"


class Recipients:
    def __init__(self, worker: Worker, clients: Sequence[Network]) -> None:
        """Without `clients`, any may deliver."""
        self._worker = worker
        self._clients = clients
        self._some_account: str | None = None  # which spares a scan for each unknown recipient

    async def check(self, client: str, recipient: str, size: int) -> Delivery | str:
        if self._clients and not any(ip_address(client) in each for each in self._clients):
            log.warning("LMTP refused %s, which --lmtp does not name in ?from=", client)
            return _STRANGER
        try:
            account = await self._resolve(recipient)
            if account is None:
                return await self._refusal_of_unknown()
            if not await has_room(self._worker, account, size, self._worker.write_level):
                return _FULL
        except NotFound:
            return _UNKNOWN
        except TryLater:
            return _STORE_AWAY
        return partial(_deliver, self._worker, account, recipient)

    async def _resolve(self, recipient: str) -> Account | None:
        """One replica may vouch for an address, but only a quorum may have its mail bounced."""
        engine, level = self._worker.engine, self._worker.write_level
        account = await directory.resolve(falling_back(engine, level), recipient)
        if account is None and engine.replicas.is_below_quorum(level):
            return await directory.resolve(engine, recipient)
        return account

    async def _refusal_of_unknown(self) -> str:
        engine = self._worker.engine
        if self._some_account and await directory.get(engine, self._some_account):
            return _UNKNOWN
        async for record in records.scan(engine):
            if record.live:
                self._some_account = record.id
                return _UNKNOWN
        log.warning("LMTP defers all mail, because the store has no accounts: is --store right?")
        return _NO_ACCOUNTS


async def _deliver(
    worker: Worker, account: Account, recipient: str, sender: str, raw: bytes
) -> str:
    try:
        await deliver(
            worker, account, raw, sender=sender, recipient=recipient, level=worker.write_level
        )
    except NotFound:
        return _UNKNOWN
    except OverQuota:
        return _FULL
    except TryLater:
        return _STORE_AWAY
    except Exception:
        log.exception("Delivery to %r failed", recipient)
        return LOCAL_ERROR
    return "250 2.0.0 Stored"

"""Taking mail from the operator's mail server, which needs no sign-in."""

import logging

from mailstore.accounts import directory, records
from mailstore.accounts.model import Account
from mailstore.engines.fallback import falling_back
from mailstore.errors import MailstoreError, NotFound, OverQuota
from mailstore.service.core import Service
from mailstore.service.delivery import final
from mailstore.service.spool import Spool

log = logging.getLogger(__name__)


class NoAccounts(MailstoreError):
    """An empty store may be an operator's slip, for which no mail should bounce."""


class Receiver:
    def __init__(self, service: Service) -> None:
        self._worker = service.worker
        self._admission = service.admission
        self._budget = service.budget
        self._authserv_id = service.authserv_id
        self._some_account: str | None = None  # which spares a scan for each unknown recipient

    async def account_for(self, recipient: str, size: int) -> Account:
        """The account that takes a message of that size for `recipient`."""
        account = await self._resolve(recipient)
        if account is None:
            await self._require_an_account()
            raise NotFound("There is no such recipient.")
        if not await final.has_room(self._worker, account, size, self._worker.write_level):
            raise OverQuota("The mailbox is full.")
        return account

    async def deliver(
        self, account: Account, message: Spool, *, sender: str, recipient: str
    ) -> None:
        worker, level = self._worker, self._worker.write_level

        async def work() -> None:
            raw = await message.read()
            await final.deliver(
                worker,
                account,
                raw,
                sender=sender,
                recipient=recipient,
                level=level,
                authserv_id=self._authserv_id,
            )

        async with self._budget.for_mail(account.id, message.size):
            await self._admission.run(account.id, work)

    async def _resolve(self, recipient: str) -> Account | None:
        """One replica may vouch for an address, but only a quorum may have its mail bounced."""
        engine, level = self._worker.engine, self._worker.write_level
        account = await directory.resolve(falling_back(engine, level), recipient)
        if account is None and engine.replicas.is_below_quorum(level):
            return await directory.resolve(engine, recipient)
        return account

    async def _require_an_account(self) -> None:
        engine = self._worker.engine
        if self._some_account and await directory.get(engine, self._some_account):
            return
        async for record in records.scan(engine):
            if record.live:
                self._some_account = record.id
                return
        log.warning("LMTP defers all mail, because the store has no accounts: is --store right?")
        raise NoAccounts("The store has no accounts.")

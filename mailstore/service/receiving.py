"""Taking mail from the operator's mail server, which needs no sign-in."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial
from typing import NamedTuple, TypeVar

from cachetools import LRUCache

from mailstore.accounts import directory, domains, records
from mailstore.accounts.addresses import canonical_domain
from mailstore.accounts.model import Account
from mailstore.engines.fallback import falling_back
from mailstore.engines.port import Engine
from mailstore.errors import InvalidRequest, MailstoreError, NotFound, OverQuota, Unavailable
from mailstore.offloading import offload
from mailstore.service.core import Service
from mailstore.service.delivery import arrivals, final, journal, srs
from mailstore.service.delivery.arrivals import Arrival, Origin
from mailstore.service.delivery.decisions import files_mail
from mailstore.service.outgoing.rejections import Rejected
from mailstore.service.outgoing.relay import submit, without_text
from mailstore.service.spool import Spool

log = logging.getLogger(__name__)

T = TypeVar("T")

_BOUNCES = "bounces"  # takes its turns for memory and threads as an account would
_REMEMBERED_RECIPIENTS = 20_000


class NoAccounts(MailstoreError):
    """An empty store may be an operator's slip, for which no mail should bounce."""


class NotPassedOn(MailstoreError):
    """A bounce of forwarded mail will never reach the sender of that mail."""


class RefusedByFilter(MailstoreError):
    """With a script's reason, which fits a reply. It may quote the message, so it is not logged."""


class FirstSender(NamedTuple):
    """Of mail that was forwarded from here. Its bounces go back to this address elsewhere."""

    address: str


Destination = Account | FirstSender


class Receiver:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._worker = service.worker
        self._origin = Origin(authserv_id=service.authserv_id)
        self._some_account: str | None = None  # which spares a scan for each unknown recipient
        self._likely: LRUCache[str, str] = LRUCache(_REMEMBERED_RECIPIENTS)  # account ids

    async def hosts(self, domain: str) -> bool:
        with suppress(InvalidRequest):  # other hosts choose what is asked
            if await self._find(partial(domains.is_hosted, name=canonical_domain(domain))):
                return True
        await self._require_an_account()
        return False

    async def destination_of(self, recipient: str) -> Destination | None:
        """No catch-all takes what is addressed to a rewritten sender, genuine or not."""
        found: Destination | None = None
        if not srs.is_rewritten(recipient):
            likely = self._likely.get(recipient)
            found = await self._find(partial(directory.resolve, recipient=recipient, likely=likely))
            if found and directory.lists(found, recipient):
                self._likely[recipient] = found.id
            else:
                self._likely.pop(recipient, None)
        elif original := await srs.original_of(self._worker.engine, recipient):
            here = partial(directory.resolve_outgoing, recipient=original)
            found = await self._find(here) or FirstSender(original)
        if found is None:
            await self._require_an_account()
        return found

    async def accept(self, recipient: str, size: int) -> Destination:
        """Where a message of that size for `recipient` will go."""
        found, worker = await self.destination_of(recipient), self._worker
        if found is None:
            raise NotFound("There is no such recipient.")
        if (
            isinstance(found, Account)
            and files_mail(found)
            and not await final.has_room(worker, found, size, worker.write_level)
        ):
            raise OverQuota("The mailbox is full.")
        return found

    async def deliver(
        self, destination: Destination, message: Spool, *, sender: str, recipient: str
    ) -> None:
        service, worker = self._service, self._worker

        async def arrival() -> Arrival:
            return Arrival(await message.read(), sender, recipient, self._origin)

        async def take(account: Account) -> None:
            try:
                await service.router.route(account, await arrival(), level=worker.write_level)
            except Rejected as refusal:
                raise RefusedByFilter(str(refusal)) from None

        if isinstance(destination, Account):
            async with service.budget.for_mail(destination.id, message.size):
                await service.admission.run(destination.id, partial(take, destination))
        else:
            async with service.budget.for_relay(_BOUNCES, message.size):
                await self._pass_back(destination.address, await arrival())

    def note_refusal(
        self, to: Destination | None, reply: str, *, sender: str, recipient: str, size: int
    ) -> None:
        journal.write(
            f"Not delivered. {reply}",
            is_trouble=False,
            account=to.address if isinstance(to, Account) else None,
            recipient=recipient,
            sender=sender,
            size=size or None,
            outcome="deferred" if reply.startswith("4") else "refused",
        )

    async def _pass_back(self, address: str, bounce: Arrival) -> None:
        """No account has this mail to queue, so the mail server keeps it until the relay has it."""
        if (relay := self._service.relay) is None:
            raise Unavailable("This server has no relay.")
        size = len(bounce.raw)
        incoming = await offload(_BOUNCES, size, partial(arrivals.read, bounce))
        if incoming.is_spam:
            raise NotPassedOn("It is spam.")
        raw = await offload(_BOUNCES, size, partial(arrivals.to_forward, bounce))
        async with aclosing(submit(relay, "", [address], raw)) as attempts:
            [([outcome], queue_id)] = [attempt async for attempt in attempts]
        if outcome.status != "sent":
            refusal = Unavailable if outcome.status == "pending" else NotPassedOn
            raise refusal(without_text(outcome.detail or ""))
        journal.write(
            "A bounce was passed back",
            is_trouble=False,
            recipient=address,
            message_id=incoming.message_id,
            size=size,
            queue_id=queue_id,
        )

    async def _find(self, look_up: Callable[[Engine], Awaitable[T]]) -> T:
        """One replica may vouch for an address, but only a quorum may have its mail bounced."""
        engine, level = self._worker.engine, self._worker.write_level
        found = await look_up(falling_back(engine, level))
        if not found and engine.replicas.is_below_quorum(level):
            return await look_up(engine)
        return found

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

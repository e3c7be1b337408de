"""Taking a message for an account: decide what becomes of it, then do all of that in one commit.

A forward is a send task of the account, and a group is an account that forwards and keeps nothing.
So mail passes through nested groups one hop at a time, and is safely stored between any two.

Filters run before the commit, on what this worker remembers of the account. The commit finds out
if that was out of date, and then they run again. So they cost no reads of their own.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from msgspec import msgpack

from mailstore.accounts import directory
from mailstore.accounts.model import Account
from mailstore.engines.port import Level
from mailstore.errors import MailstoreError, NotFound, OverQuota, TryLater
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import MessageState
from mailstore.mail.storage import heads, levels
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.offloading import offload
from mailstore.service.composing import temporary_blobs
from mailstore.service.deferred import accepting
from mailstore.service.deferred.writes import DeferredAddition, Unfiltered
from mailstore.service.delivery import arrivals, final, journal, verdicts
from mailstore.service.delivery.arrivals import Arrival, Incoming, Origin
from mailstore.service.delivery.scripts import OperatorScripts
from mailstore.service.delivery.verdicts import Verdict
from mailstore.service.outgoing import passing_on
from mailstore.service.outgoing.attempts import Attempt, Outdated, Receipt
from mailstore.service.outgoing.progress import Envelope
from mailstore.service.outgoing.rejections import Rejected
from mailstore.service.outgoing.sending import SendingLimits
from mailstore.tasks.lease import Lease
from mailstore.tasks.runner import Runner

log = logging.getLogger(__name__)

_TRIES = 12


@dataclass(frozen=True, slots=True)
class Router:
    worker: Worker
    runner: Runner
    limits: SendingLimits
    scripts: OperatorScripts

    async def route(
        self,
        account: Account,
        arrival: Arrival,
        *,
        is_accepted: bool = False,
        level: Level = Level.QUORUM,
    ) -> None:
        """Returns once it is durable. The same message within a day has no further effect.

        What `is_accepted` is refused neither by the quota nor by a script.
        """
        incoming = await offload(account.id, len(arrival.raw), partial(arrivals.read, arrival))
        store = levels.to_write(
            self.worker, account.id, level, None if is_accepted else account.quota
        )
        take = partial(self._take, store, account, incoming, is_accepted)
        if account.forward_to:  # which is never deferred: the mail server keeps it
            await take(None)
        elif await accepting.delivery(
            store, self._to_defer(incoming), incoming.prepared, incoming.once, take
        ):
            journal.delivered(account, incoming, [], filters=["deferred"])

    async def resume(self, lease: Lease) -> None:
        """The handler for mail that was accepted without a quorum, and is still to be filtered."""
        deferred = msgpack.decode(lease.task.payload, type=DeferredAddition)
        unfiltered = deferred.unfiltered
        assert unfiltered
        store = AccountStore(self.worker, lease.account)
        async with self.worker.budget.for_mail(store.account, deferred.size):
            account = await directory.get(store.engine, store.account)
            stored = await temporary_blobs.load(store, lease.task.id, deferred.size)
            if account and stored:
                arrival = Arrival(
                    stored[unfiltered.trace :],
                    unfiltered.sender,
                    unfiltered.recipient,
                    Origin(authserv_id=unfiltered.authserv_id),
                    received_at=deferred.received_at,
                )
                await self.route(account, arrival, is_accepted=True)
        await temporary_blobs.discard(store, lease.task.id)

    async def _take(
        self,
        store: AccountStore,
        account: Account,
        incoming: Incoming,
        is_accepted: bool,
        deferrable_as: str | None,
    ) -> None:
        attempt = partial(
            Attempt, store, self.runner, self.limits, account, incoming, is_accepted, deferrable_as
        )
        if account.is_group or incoming.arrival.is_notice:
            receipt = await attempt(Verdict(state=MessageState(incoming.folder))).run()
        else:
            receipt = await self._filter(store, account, incoming, attempt)
        if receipt and receipt.way not in (b"", incoming.way):
            # Accounts that redirect to each other have each passed it on, and none has a copy.
            once = IdempotencyKey(f"returned:{incoming.origin.digest}", b"")
            await final.file(store, incoming, once)
            journal.delivered(account, incoming, [incoming.folder], withheld="loop")

    async def _filter(
        self,
        store: AccountStore,
        account: Account,
        incoming: Incoming,
        attempt: Callable[[Verdict], Attempt],
    ) -> Receipt | None:
        remembered = self.worker.recall(account.id)
        head, seen = remembered.head if remembered else await heads.current(store), frozenset[str]()
        for _ in range(_TRIES):
            try:
                verdict = await verdicts.reach(store, head, account, incoming, self.scripts, seen)
                return await attempt(verdict).run()
            except Outdated as outdated:
                head, seen = await heads.current(store), outdated.seen
            except (TryLater, NotFound, OverQuota, Rejected):
                raise
            except Exception as error:  # which would come at every retry, until the mail bounced
                if not isinstance(error, MailstoreError):
                    log.exception("The filters of account %s crashed", account.id)
                return await attempt(verdicts.after_failure(incoming, error)).run()
        raise TryLater("The account's filters keep changing.")

    def _to_defer(self, incoming: Incoming) -> DeferredAddition:
        arrival = incoming.arrival
        unfiltered = Unfiltered(
            arrival.sender,
            arrival.recipient,
            arrival.origin.authserv_id,
            trace=len(incoming.stored) - len(arrival.raw),
            meets_operators_script=self.scripts.before is not None,
        )
        return DeferredAddition(
            MessageState(incoming.folder),
            incoming.prepared.received_at,
            gives_record=False,
            is_checked=incoming.is_checked,
            unfiltered=unfiltered,
        )


async def forward(
    store: AccountStore, runner: Runner, envelope: Envelope, raw: bytes, once: IdempotencyKey
) -> None:
    """Queues `raw`, unless this is a repeat."""
    async with passing_on.queueing(store, runner, envelope, raw) as queue:
        await commit(store, queue, once=once)

"""One attempt to carry out a verdict. All of its actions are in one commit, under one receipt."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from functools import partial

from msgspec import Struct, structs

from mailstore.accounts import directory
from mailstore.accounts.model import Account
from mailstore.errors import MailstoreError, RateLimited
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.idempotency_keys import IdempotencyKey, giving, short_hash
from mailstore.mail.model.values import MAX_MESSAGE_BYTES, BodyRef
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes.intake import commit_new_message
from mailstore.mime.compose_fields import wire_address
from mailstore.offloading import offload
from mailstore.service.deferred import writes
from mailstore.service.delivery import arrivals, copies, journal, sightings, troubles
from mailstore.service.delivery.arrivals import Incoming
from mailstore.service.delivery.copies import Filed
from mailstore.service.delivery.decisions import Decision, decide
from mailstore.service.delivery.troubles import Trouble
from mailstore.service.delivery.verdicts import Verdict
from mailstore.service.outgoing import answered, passing_on, rejections, vacation
from mailstore.service.outgoing.progress import Envelope
from mailstore.service.outgoing.sending import SendingLimits
from mailstore.tasks.runner import Runner


class Outdated(MailstoreError):
    """The verdict rests on filters, or on sightings, that the commit has found to be others."""

    def __init__(self, seen: frozenset[str]) -> None:
        super().__init__("The account's filters must run again.")
        self.seen = seen


class Receipt(Struct, frozen=True, omit_defaults=True):
    """What a repeat must know of the first time."""

    recipient: bytes = b""  # a hash of the address that it came for, and those that it came by
    gist: bytes = b""  # of the verdict
    is_rejected: bool = False
    way: bytes = b""  # by which it came, if it was only redirected to other accounts here
    folders: tuple[int, ...] = ()  # that it was filed into
    targets: tuple[bytes, ...] = ()  # hashes of the addresses that it was passed on to


@dataclass(eq=False)
class Attempt:
    store: AccountStore
    runner: Runner
    limits: SendingLimits
    account: Account
    incoming: Incoming
    is_accepted: bool  # so whoever handed it over can no longer be refused
    deferrable_as: str | None  # the operation under which it is deferred if this fails
    verdict: Verdict
    earlier: tuple[Receipt, ...] = ()  # of the same message, for the account's other addresses

    _steps: list[Callable[[Plan], Awaitable[None]]] = field(default_factory=list)
    _stack: AsyncExitStack = field(default_factory=AsyncExitStack)
    _receipt: Receipt = field(default_factory=Receipt)
    _filed: Filed = field(default_factory=Filed)
    _answer: str = ""  # to the sender, in a word

    async def run(self) -> Receipt | None:
        """Gives the receipt of the first time, if this is a repeat.

        A message for two of the account's addresses is taken once, unless filters send it to
        different places: to discard or redirect it for one must not take it from the other. It
        then goes to each of those places once.
        """
        store, incoming, verdict = self.store, self.incoming, self.verdict
        once = giving(Receipt | None, self._key())
        recipient = _hashed(" ".join((incoming.arrival.recipient, *incoming.delivered_to)))
        self._receipt = Receipt(recipient, gist := verdict.gist)
        async with self._stack:
            decision, forward = await self._pass_on()
            await self._answer_sender(decision)
            operation = partial(self._operation, decision)
            if copies.are_needed(self.verdict, decision):
                folder, also = (
                    self.verdict.state.folder,
                    copies.likely_collections(store, self.verdict),
                )
                receipt, _ = await commit_new_message(
                    store, incoming.prepared, operation, folder=folder, once=once, also=also
                )
            else:
                receipt, _ = await commit(store, operation, once=once)
        if receipt and receipt.recipient != recipient and receipt.gist != gist:
            return await self._after(receipt, verdict).run()
        task = forward.task.id if forward and forward.task and forward.is_committed else None
        journal.delivered(
            self.account,
            incoming,
            self._filed.folders,
            task=task,
            withheld=decision.withheld,
            filters=self._in_words(decision),
        )
        if receipt and receipt.is_rejected and not self.is_accepted:
            raise rejections.Rejected(self.verdict.reject)
        return receipt

    def _key(self) -> IdempotencyKey:
        if not self.earlier:
            return self.incoming.once
        return IdempotencyKey(f"delivery:{self.incoming.origin.digest}:{len(self.earlier)}", b"")

    def _after(self, receipt: Receipt, verdict: Verdict) -> "Attempt":
        setting = (self.store, self.runner, self.limits, self.account, self.incoming)
        earlier = (*self.earlier, receipt)
        return Attempt(*setting, self.is_accepted, self.deferrable_as, verdict, earlier)

    async def _decide(self, account: Account, verdict: Verdict, *, fits: bool) -> Decision:
        decision = await decide(self.store.engine, account, self.incoming, verdict, fits=fits)
        done = {target for receipt in self.earlier for target in receipt.targets}
        left = tuple(target for target in decision.forward_to if _hashed(target) not in done)
        return replace(decision, forward_to=left)

    async def _pass_on(self) -> tuple[Decision, passing_on.Step | None]:
        store, account, incoming, verdict = self.store, self.account, self.incoming, self.verdict
        raw, size = b"", len(incoming.arrival.raw)
        is_redirected = bool(verdict.redirects or verdict.operators_redirects)
        if account.forward_to or is_redirected:
            write = partial(arrivals.to_forward, incoming.arrival, is_redirected=is_redirected)
            raw = await offload(store.account, size, write)
        fits = len(raw) <= MAX_MESSAGE_BYTES
        decision = await self._decide(account, verdict, fits=fits)
        try:
            await self._charge(await self._to_charge(decision))
        except RateLimited as error:
            trouble = Trouble("limit", f"The message was not passed on. {error}")
            self.verdict = verdict = verdict.without_redirects(trouble)
            free = replace(account, forward_to=()) if account.forward_is_own else account
            decision = await self._decide(free, verdict, fits=fits)
        if not decision.forward_to:
            return decision, None
        is_filed = decision.stays or bool(verdict.filings)
        is_only_redirected = not (is_filed or decision.is_discarded or verdict.keeps)
        if is_only_redirected and not await self._outside(decision.forward_to):
            self._receipt = structs.replace(self._receipt, way=incoming.way)
        envelope = Envelope(
            incoming.arrival.sender,
            tuple(map(wire_address, decision.forward_to)),
            len(raw),
            "",  # no subject, since the task outlasts a copy that is erased
            incoming.message_id,
            origin=incoming.origin,
            is_filed=is_filed,
        )
        return decision, await self._queue(envelope, raw)

    async def _to_charge(self, decision: Decision) -> int:
        """What the account's owner has asked for counts, and what an admin has does not."""
        own = set(self.verdict.redirects)
        if self.account.forward_is_own:
            own.update(await self._outside(self.account.forward_to))
        return len(own.intersection(decision.forward_to))

    async def _outside(self, targets: tuple[str, ...]) -> list[str]:
        engine = self.store.engine
        return [one for one in targets if not await directory.resolve_outgoing(engine, one)]

    async def _answer_sender(self, decision: Decision) -> None:
        store, account, incoming, verdict = self.store, self.account, self.incoming, self.verdict
        if reject := rejections.to_tell(account, incoming, verdict, decision):
            if reject.extended and not self.is_accepted:
                self._receipt = structs.replace(self._receipt, is_rejected=True)
            else:
                try:
                    await self._charge(1)
                except RateLimited:
                    return
                await self._queue(*rejections.report(account, incoming, reject))
            self._answer = "rejected"
        elif not decision.is_spam:
            # A script may answer what it discards (RFC 5230 section 4.7), but the setting does not.
            setting = None if decision.is_discarded else verdict.filters.vacation
            if reply := await vacation.reply_to(
                store, account, incoming, verdict.vacation, setting
            ):
                queueing = answered.queueing(store, self.runner, reply)
                self._steps.append(await self._stack.enter_async_context(queueing))
                self._answer = "vacation"

    async def _charge(self, recipients: int) -> None:
        if recipients:
            charging = passing_on.charging(self.store, self.limits, recipients)
            self._steps.append(await self._stack.enter_async_context(charging))

    async def _queue(self, envelope: Envelope, raw: bytes) -> passing_on.Step:
        queueing = passing_on.queueing(self.store, self.runner, envelope, raw)
        self._steps.append(step := await self._stack.enter_async_context(queueing))
        return step

    async def _operation(
        self, decision: Decision, plan: Plan, body: BodyRef | None = None
    ) -> Receipt | None:
        verdict, number = self.verdict, plan.head.next_message
        if verdict.revision not in (None, plan.head.filters_revision):
            raise Outdated(verdict.seen)
        seen = await sightings.seen_among(plan, verdict.sightings)
        if seen != (assumed := verdict.seen & {each.key for each in verdict.sightings}):
            raise Outdated(verdict.seen - assumed | seen)
        sightings.note(plan, verdict.sightings, seen)
        if body:
            done = {folder for receipt in self.earlier for folder in receipt.folders}
            self._filed = await copies.file(
                plan, self.incoming, body, verdict, decision, quota=self.store.quota, but_for=done
            )
        await troubles.note(plan, self.runner, [*verdict.troubles, *self._filed.troubles], number)
        for step in self._steps:
            await step(plan)
        if self.deferrable_as:
            writes.note_done(plan, self.deferrable_as)
        targets = tuple(map(_hashed, decision.forward_to))
        return structs.replace(self._receipt, folders=tuple(self._filed.folders), targets=targets)

    def _in_words(self, decision: Decision) -> list[str]:
        verdict = self.verdict
        redirects = {*verdict.redirects, *verdict.operators_redirects}
        did = {
            "blocked": verdict.is_blocked,
            **{f"rule:{id}": True for id in verdict.rules},
            "filed": bool(verdict.filings),
            "redirected": not redirects.isdisjoint(decision.forward_to),
            "discarded": decision.is_discarded,
            self._answer: bool(self._answer),
            **{f"failed:{each.kind}": True for each in (*verdict.troubles, *self._filed.troubles)},
        }
        return [word for word, is_so in did.items() if is_so]


def _hashed(address: str) -> bytes:
    return short_hash(address.lower().encode(errors="replace"))

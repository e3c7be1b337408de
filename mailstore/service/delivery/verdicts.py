"""Running an account's filters on a message, and putting together what they ask for.

The order is: the operator's script, blocked senders, rules, the account's script. This changes
nothing, so it can be done again. `decisions` then says how much of the verdict is carried out.
"""

import logging
from dataclasses import dataclass, field, replace
from typing import Self

from msgspec import structs

from mailstore import sieve
from mailstore.accounts.model import Account
from mailstore.errors import InvalidRequest, MailstoreError
from mailstore.mail.model.filters import Filters
from mailstore.mail.model.idempotency_keys import short_hash
from mailstore.mail.model.values import SPAM, Head, MessageState
from mailstore.mail.storage import filters as stored_filters
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.compose_fields import wire_address
from mailstore.service.delivery import rules, scripts
from mailstore.service.delivery.arrivals import Incoming
from mailstore.service.delivery.scripts import OperatorScripts, Runs
from mailstore.service.delivery.troubles import Trouble
from mailstore.sieve.errors import quoted

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Filing:
    action: sieve.FileInto
    is_operators: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    state: MessageState  # where a message that is kept goes, and the marks that every copy gets
    filters: Filters = field(default_factory=Filters)
    revision: int | None = None  # of those. None: this mail is not filtered
    keeps: bool = True
    flags: tuple[str, ...] = ()  # of the copy that is kept
    is_placed: bool = False  # a rule has chosen the folder, which no script takes back
    filings: tuple[Filing, ...] = ()
    redirects: tuple[str, ...] = ()  # the account's own, which count against its sending limits
    operators_redirects: tuple[str, ...] = ()
    is_discarded: bool = False  # unless something else files it
    reject: sieve.Reject | None = None
    vacation: sieve.Vacation | None = None
    is_blocked: bool = False
    rules: tuple[str, ...] = ()  # the ids of those that it met
    sightings: tuple[sieve.Sighting, ...] = ()
    seen: frozenset[str] = frozenset()  # the keys that the `duplicate` test was taken to have seen
    troubles: tuple[Trouble, ...] = ()

    @property
    def gist(self) -> bytes:
        """Stands for where it sends the message, whatever marks it gives it."""
        folders = {filing.action.folder.lower() for filing in self.filings}
        kept_in = self.state.folder if self.keeps or self.is_placed else None
        targets = {*self.redirects, *self.operators_redirects}
        places = (kept_in, sorted(folders), sorted(targets), self.reject is not None)
        return short_hash(ascii(places).encode())

    def without_redirects(self, why: Trouble) -> Self:
        """What is not passed on is kept."""
        keeps = self.keeps or not self.filings
        return replace(self, redirects=(), keeps=keeps, troubles=(*self.troubles, why))


async def reach(
    store: AccountStore,
    head: Head,
    account: Account,
    incoming: Incoming,
    operator: OperatorScripts,
    seen: frozenset[str],
) -> Verdict:
    """By the filters of `head`, and as if the `duplicate` test had `seen` just those keys."""
    filters, revision = await stored_filters.load(Snapshot(store, head)), head.filters_revision
    state = MessageState(incoming.folder)
    verdict = Verdict(state=state, filters=filters, revision=revision, seen=seen)
    runs = Runs(store, incoming, seen)
    if operator.before:
        outcome = await runs.run(operator.before)
        if outcome.error:
            log.warning("The script of --sieve-before failed on line %d", outcome.error.line)
        verdict = _with_outcome(verdict, outcome, is_operators=True)
    if filters.blocked and rules.is_blocked(filters.blocked, incoming):
        return replace(verdict, state=structs.replace(verdict.state, folder=SPAM), is_blocked=True)
    if not verdict.keeps:
        return verdict
    verdict = replace(verdict, is_discarded=False, reject=None)
    if filters.rules:
        verdict = await _with_rules(verdict, store, account, incoming)
    match await scripts.active_program(store, filters, revision, operator):
        case scripts.Program() as program:
            return _with_outcome(verdict, await runs.run(program), is_operators=False)
        case str(reason):
            return replace(verdict, troubles=(*verdict.troubles, _failure(reason, False)))
        case None:
            return verdict


def after_failure(incoming: Incoming, error: Exception) -> Verdict:
    """For when the verdict could not be reached, or not be carried out. The message is kept."""
    why = str(error) if isinstance(error, MailstoreError) else "The server met an error of its own."
    trouble = Trouble("all", f"None of your filters was applied. {why}")
    return Verdict(state=MessageState(incoming.folder), troubles=(trouble,))


async def _with_rules(
    verdict: Verdict, store: AccountStore, account: Account, incoming: Incoming
) -> Verdict:
    ruled = await rules.apply(store, account, verdict.filters.rules, incoming, verdict.state)
    return replace(
        verdict,
        state=ruled.state,
        is_placed=any(rule.folder for rule in verdict.filters.rules if rule.id in ruled.matched),
        redirects=ruled.forward_to,
        rules=ruled.matched,
    )


def _with_outcome(verdict: Verdict, outcome: sieve.Outcome, *, is_operators: bool) -> Verdict:
    """Flags that the operator's script keeps the message with go on every later copy."""
    inherited = verdict.flags
    verdict = replace(verdict, keeps=False, sightings=verdict.sightings + outcome.sightings)
    for action in outcome.actions:
        match action:
            case sieve.Keep(flags):
                verdict = replace(verdict, keeps=True, flags=verdict.flags + flags)
            case sieve.FileInto(flags=flags):
                filing = Filing(replace(action, flags=inherited + flags), is_operators)
                verdict = replace(verdict, filings=(*verdict.filings, filing))
            case sieve.Redirect(to) if not _can_be_sent_to(to):
                text = f"Your Sieve script redirects to {quoted(to)}, which no mail can go to."
                troubles = (*verdict.troubles, Trouble("redirect", text, is_operators))
                verdict = replace(verdict, keeps=True, troubles=troubles)
            case sieve.Redirect(to) if is_operators:
                verdict = replace(verdict, operators_redirects=(*verdict.operators_redirects, to))
            case sieve.Redirect(to):
                verdict = replace(verdict, redirects=(*verdict.redirects, to))
            case sieve.Reject():
                verdict = replace(verdict, reject=action, is_discarded=True)
            case sieve.Discard():
                verdict = replace(verdict, is_discarded=True)
            case sieve.Vacation():
                verdict = replace(verdict, vacation=action)
    if outcome.error:
        trouble = _failure(str(outcome.error), is_operators)
        verdict = replace(verdict, troubles=(*verdict.troubles, trouble))
    return verdict


def _can_be_sent_to(address: str) -> bool:
    try:
        wire_address(address)
    except InvalidRequest:
        return False
    return True


def _failure(reason: str, is_operators: bool) -> Trouble:
    return Trouble("script", f"Your Sieve script failed at {reason}", is_operators)

"""What a user sets for mail that is not read here: a vacation reply, and a forward."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from mailstore.accounts import directory, forwards, receipts, saving
from mailstore.accounts.model import Account, Scope
from mailstore.engines.fallback import falling_back
from mailstore.errors import InvalidRequest, TooLarge, Unauthorized
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.vacation import LONGEST_INTERVAL, Vacation
from mailstore.mail.model.values import Head
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.filters import load
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import filters
from mailstore.service.access import Access
from mailstore.service.filters import new_forwards
from mailstore.service.operations import reading, writing
from mailstore.service.sign_in import freshness

MAX_SUBJECT = 200
MAX_BODY = 50_000
SHORTEST_INTERVAL = 60

_YEAR_9999 = 253_370_764_800
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")


class Forward(NamedTuple):
    to: tuple[str, ...]
    keeps_copy: bool


@reading(Scope.READ, shared=True)
async def vacation(access: Access, store: AccountStore) -> tuple[Vacation, Head]:
    stored, head = await read(store, load)
    return stored.vacation_or_default, head


@writing(Scope.MODIFY, Scope.SEND, shared=True)
async def set_vacation(
    access: Access, store: AccountStore, wanted: Vacation, once: IdempotencyKey | None = None
) -> Head:
    _check_words(wanted)
    _check_times(wanted)

    async def change(plan: Plan) -> None:
        await filters.change(plan, lambda old: replace(old, vacation=wanted))

    _, head = await commit(store, change, once=once)
    return head


@reading(Scope.READ)
async def forward(access: Access, store: AccountStore) -> Forward:
    """From the store, so that a change made through another worker shows at once."""
    account = await directory.get(falling_back(store.engine, store.level), store.account)
    if account is None:
        raise Unauthorized("This account was removed.")
    return _forward_of(account)


@writing(Scope.MODIFY, Scope.SEND)
async def set_forward(
    access: Access, store: AccountStore, wanted: Forward, *, key: str | None = None
) -> Forward:
    """It needs a session even without a new address, since it can also stop the copies here."""
    await freshness.require(access)
    to = forwards.checked_targets(wanted.to)

    async def change(_: receipts.Attempt) -> Forward:
        account = await saving.current(store.engine, store.account)
        await new_forwards.permit(access, before=account.forward_to, after=to, by="a forward")
        return await _save(access, store, to, wanted.keeps_copy)

    request = receipts.Request(store.account, key, ("set forward", to, wanted.keeps_copy))
    return await receipts.once(store.engine, request, change, Forward)


@writing(Scope.MODIFY)
async def end_forward(access: Access, store: AccountStore, *, key: str | None = None) -> None:
    request = receipts.Request(store.account, key, ("end forward",))
    await receipts.delete_once(store.engine, request, lambda: _save(access, store, (), True))


async def _save(access: Access, store: AccountStore, to: Sequence[str], keeps: bool) -> Forward:
    with access.service.grants.changing(store.account):
        return _forward_of(
            await forwards.set_forward(
                store.engine, store.account, to, keeps_copy=keeps, is_own=True
            )
        )


def _forward_of(account: Account) -> Forward:
    return Forward(account.forward_to, account.keeps_copy)


def _check_words(wanted: Vacation) -> None:
    subject, bodies = wanted.subject or "", (wanted.text or "", wanted.html or "")
    if len(subject) > MAX_SUBJECT:
        raise TooLarge(f"A vacation reply's subject may have at most {MAX_SUBJECT} characters.")
    if max(map(len, bodies)) > MAX_BODY:
        raise TooLarge(f"A vacation reply's text and HTML may each have {MAX_BODY:,} characters.")
    if any(map(_NOT_TEXT.search, (subject, *bodies))):
        raise InvalidRequest("A vacation reply may not contain control characters.")
    if "\n" in subject or "\r" in subject:
        raise InvalidRequest("A subject is one line.")


def _check_times(wanted: Vacation) -> None:
    moments = [moment for moment in (wanted.starts_at, wanted.ends_at) if moment is not None]
    if not all(0 <= moment < _YEAR_9999 for moment in moments):
        raise InvalidRequest("A vacation must lie between the years 1970 and 9998.")
    if len(moments) == 2 and moments[1] <= moments[0]:
        raise InvalidRequest("A vacation must end after it starts.")
    if not SHORTEST_INTERVAL <= wanted.interval <= LONGEST_INTERVAL:
        raise InvalidRequest(
            f"The interval is from {SHORTEST_INTERVAL} to {LONGEST_INTERVAL:,} seconds."
        )

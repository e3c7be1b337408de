"""Counting recipients against the sending limits, around the commit that queues their mail."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from mailstore.accounts import domain_sending
from mailstore.accounts.limits import Allowance
from mailstore.errors import MailstoreError, OutcomeUnknown, StoreError, Unavailable
from mailstore.mail.storage.worker import AccountStore


@dataclass(slots=True)
class Charge:
    counts: bool = True


@asynccontextmanager
async def charged(
    store: AccountStore, allowance: Allowance, recipients: int
) -> AsyncIterator[Charge]:
    """They are given back if the commit surely failed, or if the caller says they do not count."""
    charges = await domain_sending.charges(store.engine, store.account, allowance)
    share = (store.engine, charges, recipients)
    try:
        await domain_sending.take(*share)
    except OutcomeUnknown as error:  # of the allowance alone: nothing was sent
        raise Unavailable(str(error)) from error
    charge = Charge()
    try:
        yield charge
    except MailstoreError as error:
        charge.counts = isinstance(error, OutcomeUnknown)
        raise
    finally:
        if not charge.counts:
            with suppress(StoreError):
                await domain_sending.give_back(*share)

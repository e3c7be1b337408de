"""A domain's limit on sending, which all of its accounts share on top of their own."""

from contextlib import suppress

from mailstore.accounts import directory, domains, limits
from mailstore.accounts.limits import Allowance
from mailstore.accounts.model import DAY
from mailstore.engines.port import Engine
from mailstore.errors import MailstoreError, StoreError

Charge = tuple[Allowance, str]  # and its subject


async def charges(engine: Engine, account_id: str, own: Allowance) -> list[Charge]:
    """The account's own allowance, and its domain's if that has one."""
    account = await directory.get(engine, account_id)
    domain = await domains.get(engine, account.domain) if account else None
    if domain is None or (most := domain.daily_recipients) is None:
        return [(own, account_id)]
    refusal = f"The accounts of {domain.name} may send to at most {most:,} recipients a day."
    shared = Allowance(name=own.name, limit=most, window=DAY, refusal=refusal)
    return [(own, account_id), (shared, f"@{domain.name}")]


async def take(engine: Engine, charges: list[Charge], recipients: int) -> None:
    """From all of them, or from none."""
    for taken, charge in enumerate(charges):
        try:
            await limits.take(engine, *charge, recipients)
        except MailstoreError:
            with suppress(StoreError):
                await give_back(engine, charges[:taken], recipients)
            raise


async def give_back(engine: Engine, charges: list[Charge], recipients: int) -> None:
    for charge in charges:
        await limits.give_back(engine, *charge, recipients)

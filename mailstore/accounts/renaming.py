"""Renaming an account, so that its domain's groups and forwards still reach it."""

from contextlib import suppress
from dataclasses import replace

from mailstore.accounts import domain_index, lifecycle, saving
from mailstore.accounts.model import Account
from mailstore.engines.port import Engine
from mailstore.errors import NotFound


async def rename(
    engine: Engine, account_id: str, address: str, *, keep_alias: bool = True
) -> Account:
    """Else their mail would be refused, and later go to whoever is given the old address."""
    before = await saving.current(engine, account_id)
    after = await lifecycle.rename(engine, account_id, address, keep_alias=keep_alias)
    if before.address in after.addresses:
        return after

    def following(account: Account) -> Account:
        targets = (after.address if to == before.address else to for to in account.forward_to)
        return replace(account, forward_to=tuple(dict.fromkeys(targets)))

    for listed in (domain_index.groups, domain_index.accounts):
        for account in await listed(engine, before.domain):
            if before.address in account.forward_to:
                with suppress(NotFound):  # it has just been removed
                    await saving.change(engine, account.id, following)
    return after

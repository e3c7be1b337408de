"""Renaming an account, so that its domain's groups and forwards still reach it."""

from mailstore.accounts import forwards, lifecycle, saving
from mailstore.accounts.model import Account
from mailstore.engines.port import Engine


async def rename(
    engine: Engine, account_id: str, address: str, *, keep_alias: bool = True
) -> Account:
    before = await saving.current(engine, account_id)
    after = await lifecycle.rename(engine, account_id, address, keep_alias=keep_alias)
    if before.address not in after.addresses:
        await forwards.follow(engine, [before.address], after.address)
    return after

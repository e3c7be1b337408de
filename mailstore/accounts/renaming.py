"""Renaming an account, so that groups and forwards still reach it."""

from mailstore.accounts import forwards, lifecycle, saving
from mailstore.accounts.model import Account
from mailstore.engines.port import Engine


async def rename(
    engine: Engine, account_id: str, address: str, *, keep_alias: bool = True
) -> Account:
    """An old address that others name stays an alias until none does, in case this is killed."""
    old = (await saving.current(engine, account_id)).address
    if keep_alias or not await forwards.naming(engine, [old]):
        return await lifecycle.rename(engine, account_id, address, keep_alias=keep_alias)
    renamed = await lifecycle.rename(engine, account_id, address)
    if renamed.address == old:
        return renamed
    await forwards.follow(engine, [old], renamed.address)
    return await lifecycle.retire_alias(engine, account_id, old)

"""Turning an account's factors on and off.

A factor's row is written before the account names it, and deleted after it no longer does.
Recovery codes come with the first factor and go with the last, in the same write.
"""

import time
from collections.abc import Callable, Collection
from dataclasses import replace

from mailstore.accounts import factor_policy, saving, tokens
from mailstore.accounts.factors import recovery_codes, store
from mailstore.accounts.factors.store import Factor
from mailstore.accounts.model import Account, FactorKind, Token, kind_of
from mailstore.engines.port import Engine
from mailstore.errors import Conflict, NotFound, TooLarge

MAX_FACTORS = 20
SETUP_SECONDS = 3600  # after which a row that the account does not name is given up

Names = tuple[str, ...]


async def add(
    engine: Engine, account_id: str, factor: Factor, session: Token | None = None
) -> list[str]:
    """Gives recovery codes if it is the first. An authenticator app replaces the one before it.

    Every session that a password alone opened ends, except `session`, which has shown the factor.
    """
    account = await saving.current(engine, account_id)
    if factor.name in account.factors:
        raise Conflict("The account has that factor already.")
    codes, recovery = recovery_codes.new()

    def added(names: Names) -> Names:
        kept = _without(names, "totp") if factor.kind == "totp" else names
        if len(_without(kept, "recovery_code")) >= MAX_FACTORS:
            raise TooLarge(f"An account may have at most {MAX_FACTORS} second factors.")
        return tuple(dict.fromkeys((*kept, factor.name, *(() if names else [recovery.name]))))

    added(account.factors)  # a refusal comes before anything is written
    await store.put(engine, account_id, factor)
    await store.put(engine, account_id, recovery)  # a rival may yet remove the other factors
    if session and session.proof == "password":
        await tokens.note_proof(engine, account_id, session, factor.kind)
    account = await _change(engine, account_id, added, recovery.name)
    await tokens.end_sessions(engine, account_id, lambda token: token.proof == "password")
    return codes if recovery.name in account.factors else []


async def remove(engine: Engine, account_id: str, factor_id: str) -> None:
    account = await saving.current(engine, account_id)
    doomed = {name for name in account.factors if name.partition(":")[2] == factor_id}
    if not _without(tuple(doomed), "recovery_code"):
        raise NotFound("There is no such factor.")
    is_required = await factor_policy.is_required(engine, account.domain)

    def removed(names: Names) -> Names:
        left = tuple(name for name in names if name not in doomed)
        if _without(left, "recovery_code"):
            return left
        if is_required:
            raise Conflict(f"{account.domain} requires a second factor. Add another one first.")
        return ()

    await _change(engine, account_id, removed)


async def renew_recovery_codes(engine: Engine, account_id: str) -> list[str]:
    """The earlier ones stop working."""
    codes, recovery = recovery_codes.new()

    def renewed(names: Names) -> Names:
        if not names:
            raise Conflict("Recovery codes come with a second factor. Add one first.")
        return (*_without(names, "recovery_code"), recovery.name)

    renewed((await saving.current(engine, account_id)).factors)
    await store.put(engine, account_id, recovery)
    await _change(engine, account_id, renewed)
    return codes


async def reset(engine: Engine, account_id: str) -> Account:
    """For a user who has lost them. The sessions end too, since the lost device may hold one."""
    account = await _change(engine, account_id, lambda _: ())
    await tokens.end_sessions(engine, account_id, lambda _: True)
    return account


async def adopt(engine: Engine, account_id: str, factors: list[Factor]) -> Account:
    """Gives an account that is made again from a backup the factors that it had."""
    for factor in factors:
        await store.put(engine, account_id, factor)
    return await _change(engine, account_id, lambda _: tuple(each.name for each in factors))


async def sweep(engine: Engine, account: Account, dropped: Collection[str] = ()) -> None:
    """Deletes rows that do not count. A young one may be about to, unless it was `dropped`."""
    unnamed, long_ago = await store.unnamed(engine, account), time.time() - SETUP_SECONDS
    names = [each.name for each in unnamed if each.name in dropped or each.created_at < long_ago]
    await store.delete(engine, account.id, names)


async def _change(
    engine: Engine, account_id: str, change: Callable[[Names], Names], *spare: str
) -> Account:
    """`spare` names rows that were written in case the change would need them."""
    had = set(spare)

    def changed(account: Account) -> Account:
        had.update(account.factors)
        return replace(account, factors=change(account.factors))

    account = await saving.change(engine, account_id, changed)
    await sweep(engine, account, had)
    return account


def _without(names: Names, kind: FactorKind) -> Names:
    return tuple(name for name in names if kind_of(name) != kind)

"""From the settings that someone asks for, to the change that they make to an account."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from mailstore.accounts import custody
from mailstore.accounts.addresses import canonical
from mailstore.accounts.hashes.passwords import adopt_hash, hash_password
from mailstore.accounts.model import (
    MAX_SIGNATURES,
    Account,
    AccountSettings,
    checked_name,
    checked_quota,
    checked_signature,
    checked_undo_send,
)
from mailstore.errors import InvalidRequest


def sets_password(settings: AccountSettings) -> bool:
    return "password" in settings or "password_hash" in settings


async def change_for(settings: AccountSettings, by: custody.Setter) -> Callable[[Account], Account]:
    """Checks the settings and hashes the password once, however often the change is tried."""
    hashed = await _hash_in(settings)
    name = checked_name(settings.get("name", ""))
    signature = checked_signature(settings.get("signature", ""))
    signatures = {
        canonical(address): text and checked_signature(text)
        for address, text in settings.get("signatures", {}).items()
    }
    checked_undo_send(settings.get("undo_send_seconds", 0))
    quota = checked_quota(settings.get("quota"))

    def change(account: Account) -> Account:
        if hashed and account.is_group:
            raise InvalidRequest(f"{account.address} is a group, and nobody signs in to one.")
        changed = replace(
            account,
            name=name if "name" in settings else account.name,
            signature=signature if "signature" in settings else account.signature,
            signatures=_signatures_after(account, signatures),
            undo_send_seconds=settings.get("undo_send_seconds", account.undo_send_seconds),
            quota=quota if "quota" in settings else account.quota,
            suspended=settings.get("suspended", account.suspended),
            password_hash=hashed if sets_password(settings) else account.password_hash,
        )
        return custody.after_password(account, changed, by)

    return change


def _signatures_after(
    account: Account, changes: Mapping[str, str | None]
) -> tuple[tuple[str, str], ...]:
    merged = {**dict(account.signatures), **changes}
    kept = sorted((address, text) for address, text in merged.items() if text is not None)
    if sum(len(address) + len(text) for address, text in kept) > MAX_SIGNATURES:
        raise InvalidRequest(f"Signatures may have at most {MAX_SIGNATURES:,} characters in all.")
    return tuple(kept)


async def _hash_in(settings: AccountSettings) -> str | None:
    password = settings.get("password")
    if "password_hash" not in settings:
        return None if password is None else await hash_password(password)
    if password is not None:
        raise InvalidRequest("Give a password or its hash, not both.")
    return await adopt_hash(settings["password_hash"])

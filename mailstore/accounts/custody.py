"""Which domains' admins may be able to sign in as an account.

An admin who has set its password, made the link that set it, or chosen the provider that signed it
in, may still have a way in. What the account does afterwards proves nothing, since the admin may be
the one who does it. So from then on the account is *trusted in* that admin's domains alone, until
the operator gives it a new password while it has no passkey. That ends every other way in.
"""

from dataclasses import replace
from typing import Literal

from mailstore.accounts.model import Account
from mailstore.errors import InvalidRequest

# Who sets a password. A domain's admin is given as the domains that it runs.
Setter = Literal["user", "operator"] | tuple[str, ...]


def after_password(before: Account, after: Account, setter: Setter) -> Account:
    if setter == "user" or after.password_hash in (None, before.password_hash):
        return after
    if setter == "operator":
        return after if "passkey" in after.factor_kinds else replace(after, trusted_in=None)
    return opened_to(setter, after)


def opened_to(domains: tuple[str, ...], account: Account) -> Account:
    """The account, once an admin of these domains has had a way in."""
    earlier = domains if account.trusted_in is None else account.trusted_in
    return replace(account, trusted_in=tuple(sorted(set(earlier) & set(domains))))


def is_trusted(delegate: Account, owner: Account) -> bool:
    return delegate.trusted_in is None or owner.domains <= set(delegate.trusted_in)


def require_trusted(delegate: Account, owner: Account) -> None:
    if is_trusted(delegate, owner):
        return
    first = "reset its second factors, and then " if "passkey" in delegate.factor_kinds else ""
    raise InvalidRequest(
        f"A domain's admin may be able to sign in as {delegate.address}, and {owner.address} "
        f"reaches beyond that admin's domains. Before this share, the operator must {first}"
        f"give {delegate.address} a new password, or a link by which its user chooses one."
    )

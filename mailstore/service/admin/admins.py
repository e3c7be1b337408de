"""Who is administering, and what they may reach.

The *operator* has the admin token, and reaches everything. A domain's *admin* is an account that
the operator has named, and reaches only what is in its domains. Every admin operation takes an
`Admin`, and gets from it each account, address and domain that a request names. What is beyond an
admin's reach is refused exactly as what does not exist.
"""

import hmac
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mailstore.accounts import audit, custody, directory, domains, receipts, shares, tokens
from mailstore.accounts.addresses import canonical, canonical_alias, canonical_domain, domain_of
from mailstore.accounts.model import Account, Domain, Scope, Token, is_id
from mailstore.engines.port import Engine, Level
from mailstore.errors import Conflict, Forbidden, NotFound, Unauthorized
from mailstore.service import sessions
from mailstore.service.core import Service
from mailstore.service.sign_in import freshness

NO_ACCOUNT = "There is no such account."
NO_DOMAIN = "There is no such domain."


@dataclass(frozen=True, slots=True)
class Admin:
    service: Service
    actor: audit.Actor
    own: Account | None  # None for the operator
    session: Token | None = None  # if a domain's admin came with one, and not with a token

    @property
    def engine(self) -> Engine:
        return self.service.worker.engine

    @property
    def is_operator(self) -> bool:
        return self.own is None

    @property
    def setter(self) -> custody.Setter:
        return self.own.administers if self.own else "operator"

    def require_operator(self, what: str) -> None:
        """`what` ends the sentence "Only the operator may". Ask before looking anything up."""
        if self.own:
            raise Forbidden(f"Only the operator may {what}.")

    def require_fresh(self) -> None:
        """Before giving someone a way into an account, or to its mail."""
        if self.own and self.session:
            freshness.require_of(self.own, self.session)

    def reaches(self, domain: str) -> bool:
        return self.own is None or domain in self.own.administers

    async def domains(self) -> list[Domain]:
        """By name. An admin's alias domains are not among them, since they hold nothing."""
        if self.own is None:
            return await domains.all_domains(self.engine)
        found = [await domains.get(self.engine, name) for name in sorted(self.own.administers)]
        return [domain for domain in found if domain]

    async def domain(self, name: str) -> Domain:
        """One of the admin's domains, or an alias domain of one."""
        if self.own is None:
            return await domains.find(self.engine, name)
        domain = await domains.get(self.engine, canonical_domain(name))
        if domain is None or not self.reaches(domain.alias_of or domain.name):
            raise NotFound(NO_DOMAIN)
        return domain

    def address(self, address: str) -> str:
        """The canonical form of an address or `@domain` that the admin may give or take away."""
        address = canonical_alias(address)
        if not self.reaches(domain_of(address)):
            raise NotFound(NO_DOMAIN)
        return address

    async def account(self, reference: str) -> Account:
        """An account that the admin may act on, by its id or one of its addresses."""
        return await self.managed(await self.visible_account(reference))

    async def managed(self, account: Account) -> Account:
        """As `controlled`. Whoever can set its password can open what is shared with it, too."""
        self.controlled(account)
        if self.own and not all(map(self.reaches, await shares.reach_of(self.engine, account))):
            raise Forbidden(f"Only the operator may manage {account.address}.")
        return account

    async def visible_account(self, reference: str) -> Account:
        """As `account`, but only to be named or shown, and never to be changed or looked into."""
        if (account := await self.recipient(reference)).is_group:
            raise NotFound(f"{account.address} is a group, not an account.")
        return account

    async def recipient(self, reference: str) -> Account:
        """As `visible_account`, but it may be a group. To act on it, pass it to `controlled`."""
        if "@" not in reference:
            account = await directory.get(self.engine, reference) if is_id(reference) else None
        elif self.own is None:
            account = await directory.find(self.engine, reference)
        else:
            address = canonical(reference)
            is_theirs = self.reaches(domain_of(address))
            account = await directory.holder(self.engine, address) if is_theirs else None
        if account is None or not self.reaches(account.domain):
            raise NotFound(NO_ACCOUNT)
        return account

    def controls(self, account: Account) -> bool:
        """Whoever can set an account's password has its aliases, and the domains that it runs."""
        return all(map(self.reaches, account.domains))

    def controlled(self, account: Account) -> Account:
        if not self.reaches(account.domain):
            raise NotFound(NO_ACCOUNT)
        if not self.controls(account):
            raise Forbidden(f"Only the operator may manage {account.address}.")
        return account

    @contextmanager
    def claiming(self, address: str) -> Iterator[None]:
        """Goes around giving an address. Whoever has it already may be of another domain."""
        try:
            yield
        except Conflict:
            if self.own is None:
                raise
            raise Conflict(f"{address} is taken.") from None

    def request(
        self, key: str | None, *terms: Any, password: str | None = None
    ) -> receipts.Request:
        """Each admin has idempotency keys of its own, which hold while its domains are the same."""
        if self.own is None:
            return receipts.Request(None, key, terms, password)
        terms = (*terms, sorted(self.own.administers))
        return receipts.Request(self.own.id, key, terms, password)

    async def record(self, action: str, target: str, detail: str = "") -> None:
        """The admins of the target's domain can read the entry."""
        await audit.record(self.engine, self.actor, action, target, detail)


async def with_token(service: Service, secret: str, *, client: str) -> Admin:
    """An account is read afresh for each request, so it loses the right on every worker at once."""
    admin_token = service.admin_token
    if admin_token and hmac.compare_digest(
        secret.encode("latin-1", "replace"), admin_token.encode()
    ):
        return Admin(service, audit.Actor(audit.OPERATOR, client), None)
    if not tokens.is_secret(secret):
        if not admin_token:
            raise NotFound("The admin routes are off. Set MAILSTORE_ADMIN_TOKEN to turn them on.")
        raise Unauthorized("This needs the admin token, or the session of a domain's admin.")
    grant = await sessions.grant_of(service, secret, Level.QUORUM, afresh=True)
    account, token = grant.account, grant.token
    if not (token.is_session or Scope.ADMIN in token.scopes):
        raise Forbidden(f"This needs a session, or a token with the scope '{Scope.ADMIN}'.")
    if not account.administers:
        raise Forbidden("This account is not the admin of any domain.")
    session = token if token.is_session else None
    return Admin(service, audit.Actor(account.address, client), account, session)

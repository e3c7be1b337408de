"""An account and a domain, and what their fields may hold."""

import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal, Self, TypedDict, cast, get_args

from mailstore.errors import InvalidRequest

MAX_NAME = 200
MAX_SIGNATURE = 10_000
MAX_SIGNATURES = 50_000  # characters, of all an account's addresses together
UNDO_SEND_SECONDS = 10
MAX_UNDO_SEND_SECONDS = 60
MAX_ALIASES = 1_000
MAX_QUOTA = 2**63 - 1

_ID = re.compile("[0-9a-f]{32}")
# Controls, Unicode's own line breaks, and the lone surrogates that UTF-8 cannot hold.
_NOT_IN_A_LINE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")

FactorKind = Literal["totp", "passkey", "recovery_code"]
# How someone showed who they are. A code comes after the password, and so stands for both.
Proof = Literal["password", FactorKind, "oidc"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Account:
    id: str
    address: str
    aliases: tuple[str, ...] = ()  # addresses, and `@domain` for a whole domain
    name: str = ""
    signature: str = ""
    quota: int | None = None  # bytes
    suspended: bool = False
    password_hash: str | None = field(default=None, repr=False)  # None: tokens only
    created_at: int
    administers: tuple[str, ...] = ()  # the domains of which it is an admin
    forward_to: tuple[str, ...] = ()  # of a group: its members
    keeps_copy: bool = True  # of the mail that it forwards
    forward_is_own: bool = False  # its user set the forward, which then counts as sending
    is_group: bool = False  # then it only passes mail on, and nobody can sign in to it
    factors: tuple[str, ...] = ()  # each as `kind:id`; with any, the password alone opens nothing
    signatures: tuple[tuple[str, str], ...] = ()  # the addresses that have one of their own
    undo_send_seconds: int = UNDO_SEND_SECONDS  # how long a client holds what its user sends
    trusted_in: tuple[str, ...] | None = None  # see `custody`; None for every domain

    @property
    def domain(self) -> str:
        return self.address.rpartition("@")[2]

    @property
    def addresses(self) -> tuple[str, ...]:
        return (self.address, *self.aliases)

    @property
    def domains(self) -> set[str]:
        """Those in which it has an address, and those that it runs."""
        return {*(each.rpartition("@")[2] for each in self.addresses), *self.administers}

    @property
    def factor_kinds(self) -> list[FactorKind]:
        return [kind for kind in get_args(FactorKind) if kind in map(kind_of, self.factors)]

    @property
    def second_factors(self) -> list[FactorKind]:
        """The kinds that its user has set up. Recovery codes only come with those."""
        return [kind for kind in self.factor_kinds if kind != "recovery_code"]

    def without_secrets(self) -> Self:
        """For a stored answer. It still tells whether there is a password."""
        return replace(self, password_hash=self.password_hash and "withheld")


@dataclass(frozen=True, slots=True, kw_only=True)
class Domain:
    """None is no limit. The catch-all is the alias `@name`, and the admins' own rows name it."""

    name: str
    alias_of: str | None = None  # then it has no addresses, and mirrors those of that domain
    confirmed: bool = True  # otherwise the upgrade knows it only from an alias
    default_quota: int | None = None  # of a new account
    max_accounts: int | None = None
    max_aliases: int | None = None  # groups and the catch-all count too
    total_quota: int | None = None  # what the accounts' quotas may add up to
    daily_recipients: int | None = None  # of all its accounts together
    created_at: int
    requires_second_factor: bool = False


class DomainSettings(TypedDict, total=False):
    default_quota: int | None
    max_accounts: int | None
    max_aliases: int | None
    total_quota: int | None
    daily_recipients: int | None
    requires_second_factor: bool


def kind_of(factor_name: str) -> FactorKind:
    return cast(FactorKind, factor_name.partition(":")[0])


def new_id() -> str:
    return secrets.token_hex(16)


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def checked_name(name: str) -> str:
    """A name goes into headers and tables, so it is one short line."""
    if len(name) > MAX_NAME:
        raise InvalidRequest(f"A name may have at most {MAX_NAME} characters.")
    if _NOT_IN_A_LINE.search(name):
        raise InvalidRequest("A name may not contain line breaks or control characters.")
    return name.strip()


def checked_signature(signature: str) -> str:
    if len(signature) > MAX_SIGNATURE:
        raise InvalidRequest(f"A signature may have at most {MAX_SIGNATURE:,} characters.")
    signature = signature.replace("\r\n", "\n")
    if set(_NOT_IN_A_LINE.findall(signature)) - {"\n", "\t"}:
        raise InvalidRequest("A signature may not contain control characters.")
    return signature


def checked_undo_send(seconds: int) -> int:
    if not 0 <= seconds <= MAX_UNDO_SEND_SECONDS:
        raise InvalidRequest(f"The time to undo a send is 0 to {MAX_UNDO_SEND_SECONDS} seconds.")
    return seconds


def checked_quota(quota: int | None) -> int | None:
    if quota is not None and not 0 <= quota <= MAX_QUOTA:
        raise InvalidRequest("A quota is a number of bytes from 0 up to 8 EiB.")
    return quota


class Scope(StrEnum):
    READ = "read"
    MODIFY = "modify"
    INSERT = "insert"
    SEND = "send"
    DESTROY = "destroy"
    ADMIN = "admin"  # the admin routes, for the domains that the account administers


ALL_SCOPES = frozenset(Scope) - {Scope.ADMIN}  # all over mail; `admin` is given only by name


Maker = Literal["password", "passkey", "oidc", "session", "operator", "unknown"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Token:
    """All that is known of a token but its secret."""

    id: str
    name: str
    scopes: frozenset[Scope]
    created_at: int
    expires_at: int | None
    made_by: Maker
    password_mark: str | None  # stands for the password that it ends with
    client: str | None  # of a session: the network address that opened it
    proof: Proof | None = None  # of a session: what it was opened with
    proved_at: int = 0  # of a session: when its user last showed who they are

    @property
    def is_session(self) -> bool:
        return self.proof is not None

    @property
    def fresh_until(self) -> int:
        return self.proved_at + FRESH_SECONDS

    @property
    def is_fresh(self) -> bool:
        return time.time() < self.fresh_until

    @property
    def kind(self) -> Literal["session", "token"]:
        return "session" if self.is_session else "token"

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()


DAY = 24 * 3600


SESSION_LIFETIME = 30 * DAY
FRESH_SECONDS = 600


class OwnSettings(TypedDict, total=False):
    """What an account's own user may set."""

    name: str
    signature: str
    signatures: Mapping[str, str | None]  # None removes one; those not named stay
    undo_send_seconds: int


class AccountSettings(OwnSettings, total=False):
    quota: int | None
    suspended: bool
    password: str | None  # a new one, or none, ends all tokens but the operator's
    password_hash: str  # in place of `password`, as another server stored it

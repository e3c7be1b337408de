"""What a provider says of someone, and the checks that it must pass. Tokens of both kinds do."""

import time
from collections.abc import Collection
from contextlib import suppress
from copy import copy
from typing import Any

import msgspec
from joserfc import jws, jwt
from joserfc.errors import JoseError

from mailstore.accounts import directory
from mailstore.accounts.addresses import canonical, domain_of
from mailstore.accounts.identity_providers import Provider
from mailstore.accounts.model import Account
from mailstore.accounts.oidc.client import Client, Document
from mailstore.accounts.vouching import may_vouch
from mailstore.engines.port import Engine
from mailstore.errors import InvalidRequest, Unauthorized

# Only signatures by a private key. With HS256, whoever can check a token can make one.
ALGORITHMS = (
    *(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "Ed25519",
    "EdDSA",
)
SKEW = 60  # seconds by which the provider's clock may differ from ours

_REGISTRY = jws.JWSRegistry(algorithms=ALGORITHMS, strict_check_header=False)
_REGISTRY.max_header_length = 8 << 10  # some providers put their certificate there
# RFC 9864 deprecates only the name, which providers still use. The library would warn of it.
_EDDSA = copy(_REGISTRY.algorithms["EdDSA"])
_EDDSA.security_warning = None
_REGISTRY.algorithms = {**_REGISTRY.algorithms, "EdDSA": _EDDSA}
_MOST_KEYS_TRIED = 4  # for one token, since each try holds up the event loop
_MALFORMED = (JoseError, ValueError, KeyError, TypeError, RecursionError)


class Refused(Unauthorized):
    def __init__(self, fault: str) -> None:
        super().__init__(f"The provider's token {fault}.")


class Claims(msgspec.Struct, frozen=True):
    iss: str | None = None
    sub: str | None = None
    aud: str | tuple[str, ...] = ()
    azp: str | None = None
    client_id: str | None = None
    exp: float | None = None
    nbf: float | None = None
    auth_time: float | None = None
    nonce: str | None = None
    email: str | None = None
    email_verified: Any = None
    xms_edov: Any = None  # Entra ID's word that the tenant owns the domain of `email`
    scope: Any = None
    scp: Any = None  # the scope, as Okta and Entra ID name it
    cnf: Any = None  # a key that the token's holder must prove to have (RFC 7800)

    @property
    def audiences(self) -> set[str]:
        return {self.aud} if isinstance(self.aud, str) else set(self.aud)

    @property
    def is_email_verified(self) -> bool | None:
        """None if it does not say. Some providers write the flag as text."""
        flag = self.xms_edov if self.email_verified is None else self.email_verified
        return None if flag is None else flag is True or flag in ("true", "1")


def claims_in(document: Document) -> Claims:
    try:
        return msgspec.convert(document, Claims)
    except msgspec.ValidationError:
        raise Refused("has a claim of the wrong type") from None


def header_of(token: str) -> Document | None:
    """None if the token is no signed JWT. Nothing in the header has been verified."""
    with suppress(*_MALFORMED):
        return dict(jws.extract_compact(token.encode(), registry=_REGISTRY).headers())
    return None


async def verified(
    client: Client, provider: Provider, token: str, audiences: Collection[str]
) -> Claims:
    """The claims of a JWT that the provider signed for one of `audiences`, and that holds now."""
    if (header := header_of(token)) is None or header.get("alg") not in ALGORITHMS:
        raise Refused("is not signed with an accepted algorithm")
    for afresh in (False, True):  # the provider may have a new key
        configuration = await client.configuration(provider, afresh=afresh)
        named = [key for key in configuration.keys if header.get("kid") in (None, key.kid)]
        for key in named[:_MOST_KEYS_TRIED]:
            with suppress(*_MALFORMED):
                claims = claims_in(jwt.decode(token, key, registry=_REGISTRY).claims)
                check(claims, configuration.metadata.issuer, audiences)
                return claims
    raise Refused("is not signed with one of its keys")


def check(claims: Claims, issuer: str, audiences: Collection[str]) -> None:
    now = time.time()
    if claims.iss != issuer:
        raise Refused("is from another issuer")
    if claims.audiences.isdisjoint(audiences):
        raise Refused("is for another audience")
    if claims.exp is None or not now - SKEW < claims.exp < float("inf"):
        raise Refused("has expired")
    if claims.nbf is not None and claims.nbf > now + SKEW:
        raise Refused("is not yet valid")


async def verified_address(
    client: Client, provider: Provider, claims: Claims, access_token: str
) -> str:
    """From the token itself, or else from the UserInfo endpoint (OpenID Connect Core 5.3)."""
    if claims.email is None or claims.is_email_verified is None:
        url = (await client.configuration(provider)).metadata.userinfo_endpoint
        if url and access_token and (told := await client.get(provider, url, access_token)):
            subject, claims = claims.sub, claims_in(told)
            if subject is None or claims.sub != subject:
                raise Refused("is about another user than its UserInfo")
    if claims.email is None or not claims.is_email_verified:
        raise Refused("has no verified address")
    return claims.email


async def account_at(engine: Engine, provider: Provider, address: str) -> Account:
    """The account that has exactly this address or alias, if the provider may vouch for it."""
    with suppress(InvalidRequest):
        address = await directory.unmirrored(engine, canonical(address))
        if domain_of(address) == provider.domain:
            account = await directory.holder(engine, address)
            if account and await may_vouch(engine, provider, account):
                return account
    raise Refused(f"is for no account that can use the single sign-on of {provider.domain}")

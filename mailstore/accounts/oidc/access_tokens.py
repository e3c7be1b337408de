"""The access tokens that mail apps bring: a JWT (RFC 9068), or one to introspect (RFC 7662)."""

import hashlib
import re
import time
from dataclasses import dataclass

from cachetools import TTLCache
from msgspec.structs import replace

from mailstore.accounts.identity_providers import Provider
from mailstore.accounts.oidc import claims, refusals
from mailstore.accounts.oidc.claims import Claims, Refused
from mailstore.accounts.oidc.client import Client
from mailstore.engines.port import Engine

BEARER_TOKEN = re.compile(r"[!-~]{1,16384}")  # wider than RFC 6750's form, as real ones are
KEPT_SECONDS = 30  # webmail connects for every click, and the provider need not hear of each


@dataclass(frozen=True, slots=True)
class Holder:
    address: str  # verified by the provider
    expires_at: float


class AccessTokens:
    def __init__(self, engine: Engine, client: Client) -> None:
        self._engine, self._client = engine, client
        self._known: TTLCache[tuple[Provider, bytes], Holder] = TTLCache(10_000, KEPT_SECONDS)

    async def holder(self, provider: Provider, token: str, *, client: str) -> Holder:
        """`client` is the caller's network address."""
        if not BEARER_TOKEN.fullmatch(token):
            raise Refused("is malformed")
        key = provider, hashlib.sha256(token.encode()).digest()
        if (holder := self._known.get(key)) and holder.expires_at > time.time():
            return holder
        async with refusals.limited(self._engine, client):
            holder = self._known[key] = await self._check(provider, token)
        return holder

    async def _check(self, provider: Provider, token: str) -> Holder:
        audiences = (provider.client_id, *provider.audiences)
        if (header := claims.header_of(token)) is None:
            said = await self._introspected(provider, token, audiences)
        else:
            said = await claims.verified(self._client, provider, token, audiences)
            # An ID token has the same issuer and audience, but is no key to anything.
            if not (str(header.get("typ")).lower().endswith("at+jwt") or said.scope or said.scp):
                raise Refused("is not an access token")
        if said.cnf:
            raise Refused("is bound to a key, which a mail app cannot prove to have")
        address = await claims.verified_address(self._client, provider, said, token)
        assert said.exp is not None
        return Holder(address, said.exp)

    async def _introspected(
        self, provider: Provider, token: str, audiences: tuple[str, ...]
    ) -> Claims:
        metadata = (await self._client.configuration(provider)).metadata
        if not (url := metadata.introspection_endpoint):
            raise Refused("is no JWT, and the provider offers no introspection")
        form = {"token": token, "token_type_hint": "access_token"}
        told = await self._client.post(provider, url, form) or {}
        if told.get("active") is not True:
            raise Refused("is wrong, has expired or was revoked")
        kind = told.get("token_use") or told.get("token_type") or "bearer"
        if str(kind).lower() not in ("bearer", "access_token"):
            raise Refused("is not an access token")
        said = claims.claims_in(told)
        # The answer need hold no more than `active`. Without an audience, its client stands for it.
        said = replace(
            said,
            iss=said.iss or metadata.issuer,
            aud=said.aud or said.client_id or (),
            exp=said.exp or time.time() + KEPT_SECONDS,
        )
        claims.check(said, metadata.issuer, audiences)
        return said

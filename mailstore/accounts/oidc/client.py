"""Requests to providers, and what a worker remembers of the answers.

An admin chooses the issuer, and the issuer its endpoints, so every request passes the guard.
"""

import asyncio
import time
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote_plus, urlencode
from weakref import WeakValueDictionary

import msgspec
import orjson
from cachetools import LRUCache
from joserfc.errors import JoseError
from joserfc.jwk import ECKey, Key, OKPKey, RSAKey

from mailstore.accounts.identity_providers import Provider
from mailstore.connections.listening import Network
from mailstore.connections.outbound import Guard, Unreachable, checked_url
from mailstore.errors import InvalidRequest, Unavailable

DISCOVERY = "/.well-known/openid-configuration"
KEPT_SECONDS = 600.0  # so long can a key that the provider has withdrawn still be trusted
PAUSE_SECONDS = 5.0  # between two looks at one provider's configuration, whatever clients send
MAX_KEYS = 100

_AT_ONCE = 64
_AT_ONCE_FOR_A_DOMAIN = 8  # so that one slow provider holds up no other
_PATIENCE = 15.0  # seconds for a request, with its wait for a place
_KEY_TYPES: dict[str, type[RSAKey | ECKey | OKPKey]] = {"RSA": RSAKey, "EC": ECKey, "OKP": OKPKey}

Document = dict[str, Any]


class ProviderFailed(Unavailable):
    """It is away or set up wrongly, which is no fault of whoever is signing in."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"The identity provider cannot be used. {reason}", int(PAUSE_SECONDS))
        self.reason = reason


class Metadata(msgspec.Struct, frozen=True):
    """OpenID Connect Discovery section 3, and RFC 8414."""

    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    introspection_endpoint: str | None = None
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


@dataclass(frozen=True, slots=True)
class Configuration:
    metadata: Metadata
    keys: tuple[Key, ...]


class Client:
    def __init__(self, networks: Sequence[Network]) -> None:
        self.networks = networks  # private ones in which providers may be
        self._guard = Guard(networks, _AT_ONCE)
        # By issuer: when it was looked at, and its configuration or why there is none.
        self._known: LRUCache[str, tuple[float, Configuration | str]] = LRUCache(1_000)
        self._looking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._places: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def aclose(self) -> None:
        await self._guard.close()

    async def configuration(self, provider: Provider, *, afresh: bool = False) -> Configuration:
        issuer = provider.issuer
        if (known := self._recall(issuer, afresh)) is None:
            async with self._looking.setdefault(issuer, asyncio.Lock()):
                known = self._recall(issuer, afresh) or await self._look(provider)
        if isinstance(known, str):
            raise ProviderFailed(known)
        return known

    async def problem_with(self, provider: Provider) -> str | None:
        try:
            await self.configuration(provider, afresh=True)
        except ProviderFailed as failure:
            return failure.reason
        return None

    async def post(self, provider: Provider, url: str, form: Mapping[str, str]) -> Document | None:
        """Signed in as the client (RFC 6749 section 2.3.1). None if the request is refused."""
        metadata = (await self.configuration(provider)).metadata
        headers = {"content-type": "application/x-www-form-urlencoded"}
        if not provider.client_secret:
            form = {**form, "client_id": provider.client_id}
        elif "client_secret_basic" in metadata.token_endpoint_auth_methods_supported:
            pair = f"{quote_plus(provider.client_id)}:{quote_plus(provider.client_secret)}"
            headers["authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        else:
            form = {**form, "client_id": provider.client_id}
            form["client_secret"] = provider.client_secret
        status, document = await self._ask(provider, "POST", url, headers, urlencode(form).encode())
        if status == 401 or (document or {}).get("error") == "invalid_client":
            raise ProviderFailed("It does not accept this server's client id and secret.")
        return document if status == 200 else None

    async def get(self, provider: Provider, url: str, token: str = "") -> Document | None:
        """None if the request is refused."""
        headers = {"authorization": f"Bearer {token}"} if token else {}
        status, document = await self._ask(provider, "GET", url, headers)
        return document if status == 200 else None

    def _recall(self, issuer: str, afresh: bool) -> Configuration | str | None:
        if issuer not in self._known:
            return None
        at, known = self._known[issuer]
        lasts = PAUSE_SECONDS if afresh or isinstance(known, str) else KEPT_SECONDS
        return known if time.monotonic() - at < lasts else None

    async def _look(self, provider: Provider) -> Configuration | str:
        found: Configuration | str
        try:
            metadata = await self._metadata(provider)
            found = Configuration(metadata, await self._keys(provider, metadata))
        except ProviderFailed as failure:
            found = failure.reason
        self._known[provider.issuer] = time.monotonic(), found
        return found

    async def _metadata(self, provider: Provider) -> Metadata:
        issuer = provider.issuer.removesuffix("/")
        try:
            metadata = msgspec.convert(await self.get(provider, issuer + DISCOVERY), Metadata)
            checked_url(metadata.authorization_endpoint, self.networks)  # browsers are sent there
        except (msgspec.ValidationError, InvalidRequest):
            raise ProviderFailed(f"It has no valid configuration at {DISCOVERY}.") from None
        if metadata.issuer.removesuffix("/") != issuer:
            raise ProviderFailed("Its configuration names another issuer.")
        return metadata

    async def _keys(self, provider: Provider, metadata: Metadata) -> tuple[Key, ...]:
        """Keys of other types are passed over (RFC 7517 section 5), and so are private ones."""
        listed = (await self.get(provider, metadata.jwks_uri) or {}).get("keys")
        keys: list[Key] = []
        for each in listed[:MAX_KEYS] if isinstance(listed, list) else ():
            with suppress(JoseError, ValueError, KeyError, TypeError):
                if "d" not in each:
                    keys.append(_KEY_TYPES[each["kty"]].import_key(each))
        if not keys:
            raise ProviderFailed("It publishes no public key.")
        return tuple(keys)

    async def _ask(
        self, provider: Provider, method: str, url: str, headers: dict[str, str], body: bytes = b""
    ) -> tuple[int, Document | None]:
        headers = {**headers, "accept": "application/json", "user-agent": "mailstore"}
        own = self._places.setdefault(provider.domain, asyncio.Semaphore(_AT_ONCE_FOR_A_DOMAIN))
        try:
            async with asyncio.timeout(_PATIENCE), own, self._guard.places:
                status, content = await self._guard.fetch(method, url, headers, body)
        except Unreachable as error:
            raise ProviderFailed(str(error)) from None
        except TimeoutError:
            raise ProviderFailed("Too many requests are waiting for it.") from None
        if status >= 500 or status == 429:
            raise ProviderFailed(f"It answered with the status {status}.")
        with suppress(orjson.JSONDecodeError):
            if isinstance(document := orjson.loads(content), dict):
                return status, document
        return status, None

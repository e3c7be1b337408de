"""Signing in through a browser: the authorization code flow, with PKCE (RFC 7636).

No server remembers a flow. The page that starts one keeps its secret, and brings that back with the
provider's answer, so any worker can finish it and no other browser can. The state, the nonce and
the verifier are hashes of the flow, and so none of them gives it away. The provider takes a code
only once.

Each domain has a redirect URI of its own. Otherwise one domain's provider could send the browser
on to another's, and be handed the code that comes back (RFC 9700 section 4.4).
"""

import hashlib
import re
import secrets
import time
from base64 import urlsafe_b64encode
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, urlsplit

import httpx

from mailstore.accounts.identity_providers import Provider
from mailstore.accounts.oidc import claims
from mailstore.accounts.oidc.access_tokens import BEARER_TOKEN
from mailstore.accounts.oidc.claims import Refused
from mailstore.accounts.oidc.client import Client
from mailstore.errors import Unauthorized

RECENT_SECONDS = 120  # how long ago one may have signed in at the provider, to confirm who one is


@dataclass(frozen=True, slots=True)
class Start:
    url: str  # where the browser goes
    flow: str = field(repr=False)


def redirect_uri(origin: str, domain: str) -> str:
    return f"{origin}/single-sign-on/{quote(domain)}"


def domain_of(flow: str) -> str:
    return flow.partition("@")[2]


async def start(
    client: Client, provider: Provider, origin: str, address: str, *, anew: bool
) -> Start:
    """With `anew`, the provider must ask who it is even if the browser has a session there."""
    metadata = (await client.configuration(provider)).metadata
    flow = f"{secrets.token_urlsafe(32)}@{provider.domain}"
    query = {
        "response_type": "code",
        "scope": "openid email",
        "client_id": provider.client_id,
        "redirect_uri": redirect_uri(origin, provider.domain),
        "login_hint": address,
        "state": _derived(provider, flow, "state"),
        "nonce": _derived(provider, flow, "nonce"),
        "code_challenge": _hashed(_derived(provider, flow, "verifier")),
        "code_challenge_method": "S256",
        **({"prompt": "login", "max_age": "0"} if anew else {}),
    }
    return Start(str(httpx.URL(metadata.authorization_endpoint).copy_merge_params(query)), flow)


async def finish(
    client: Client, provider: Provider, origin: str, flow: str, answer: str, *, anew: bool
) -> str:
    """The verified address. `answer` is the URL to which the provider sent the browser back."""
    metadata = (await client.configuration(provider)).metadata
    returns_to = redirect_uri(origin, provider.domain)
    form = {
        "grant_type": "authorization_code",
        "code": _code_in(answer, returns_to, _derived(provider, flow, "state"), metadata.issuer),
        "redirect_uri": returns_to,
        "code_verifier": _derived(provider, flow, "verifier"),
    }
    tokens = await client.post(provider, metadata.token_endpoint, form) or {}
    if not isinstance(id_token := tokens.get("id_token"), str):
        raise Unauthorized("The provider did not take the code, which works once. Start again.")
    # OpenID Connect Core section 3.1.3.7
    said = await claims.verified(client, provider, id_token, [provider.client_id])
    if said.azp != provider.client_id and (said.azp or len(said.audiences) > 1):
        raise Refused("is for another audience")
    if said.nonce != _derived(provider, flow, "nonce"):
        raise Refused("has the nonce of another sign-in")
    if anew and not (said.auth_time or 0) > time.time() - RECENT_SECONDS - claims.SKEW:
        raise Refused("does not show that you have just signed in")
    access_token = str(tokens.get("access_token", ""))
    usable = access_token if BEARER_TOKEN.fullmatch(access_token) else ""
    return await claims.verified_address(client, provider, said, usable)


def _code_in(answer: str, returns_to: str, state: str, issuer: str) -> str:
    query = dict(parse_qsl(urlsplit(answer).query)) if answer.startswith(f"{returns_to}?") else {}
    if query.get("state") != state or query.get("iss", issuer) != issuer:  # RFC 9207
        raise Unauthorized("That answer is not of this sign-in. Start again.")
    if "code" not in query:
        error = query.get("error", "")
        named = f" ({error})" if re.fullmatch("[a-z_]{1,40}", error) else ""
        raise Unauthorized(f"The provider did not sign you in{named}.")
    return query["code"]


def _derived(provider: Provider, flow: str, purpose: str) -> str:
    return _hashed(f"{purpose} {provider.mark} {flow}")


def _hashed(text: str) -> str:
    return urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")

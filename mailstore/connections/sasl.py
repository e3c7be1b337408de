"""Signing in with PLAIN (RFC 4616), LOGIN, OAUTHBEARER (RFC 7628) or Google's XOAUTH2."""

import re
from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable

from mailstore.connections.dialogue import Dialogue
from mailstore.errors import Unauthorized

WITH_BEARER = ("OAUTHBEARER", "XOAUTH2")
MECHANISMS = ("PLAIN", "LOGIN", *WITH_BEARER)
WHICH_THERE_ARE = "The mechanisms are PLAIN, LOGIN, OAUTHBEARER and XOAUTH2"

# Sends a challenge and gives the client's response, both in base64.
Put = Callable[[str], Awaitable[bytes | str]]

_GS2_HEADER = re.compile("[ny],(?:a=([^,]*))?,")  # RFC 5801 section 4
_REFUSALS = {
    "OAUTHBEARER": b'{"status":"invalid_token","scope":"openid email"}',
    "XOAUTH2": b'{"status":"401","schemes":"bearer","scope":"openid email"}',
}


class BadExchange(Exception):
    """The client cancelled it, or did not keep to its form."""


def in_lines(dialogue: Dialogue, prompt: str) -> Put:
    """As SMTP (RFC 4954) and POP (RFC 5034) both have it."""

    async def put(challenge: str) -> bytes:
        await dialogue.say(f"{prompt} {challenge}")
        return await dialogue.line()

    return put


async def exchange(mechanism: str, first: str, put: Put) -> tuple[str, str]:
    """The address and the secret. `first` is the response that came with the command, if any."""

    async def ask(challenge: bytes) -> str:
        return _decode(await put(b64encode(challenge).decode()))

    if mechanism == "LOGIN":  # Outlook gives up on an empty challenge
        return _decode(first) if first else await ask(b"Username:"), await ask(b"Password:")
    response = _decode(first) if first else await ask(b"")
    return _plain(response) if mechanism == "PLAIN" else _bearer(mechanism, response)


async def refuse_bearer(mechanism: str, put: Put) -> None:
    """Comes before the protocol's own refusal, and tells the app to get a new token.

    The client must respond, and what it says does not matter (RFC 7628 section 3.2.3).
    """
    await put(b64encode(_REFUSALS[mechanism]).decode())


def _plain(response: str) -> tuple[str, str]:
    match response.split("\0"):
        case [acting_as, address, secret] if acting_as.lower() in ("", address.lower()):
            return address, secret
        case [_, _, _]:
            raise Unauthorized("Nobody can sign in as another.")
        case _:
            raise BadExchange("That is not PLAIN's three fields")


def _bearer(mechanism: str, response: str) -> tuple[str, str]:
    """An app may leave the token empty, to learn the scope from the refusal."""
    head, *rest = response.split("\x01")
    pairs = dict(pair.partition("=")[::2] for pair in rest)
    if mechanism == "XOAUTH2" and head.startswith("user="):
        address = head.removeprefix("user=")
    elif mechanism == "OAUTHBEARER" and (header := _GS2_HEADER.fullmatch(head)):
        address = (header[1] or "").replace("=2C", ",").replace("=3D", "=")
    else:
        raise BadExchange(f"That is not the form of {mechanism}")
    scheme, _, token = pairs.get("auth", "").partition(" ")
    return address, token.strip() if scheme.lower() == "bearer" else ""


def _decode(response: bytes | str) -> str:
    if response in (b"*", "*"):
        raise BadExchange("Signing in was cancelled")
    try:
        return "" if response in (b"=", "=") else b64decode(response, validate=True).decode()
    except ValueError:
        raise BadExchange("That is not base64 of UTF-8") from None

"""Signing in with PLAIN (RFC 4616) or LOGIN."""

from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable

from mailstore.connections.dialogue import Dialogue
from mailstore.errors import Unauthorized

MECHANISMS = ("PLAIN", "LOGIN")


class BadExchange(Exception):
    """The client cancelled it, or did not keep to its form."""


async def credentials(
    dialogue: Dialogue, mechanism: str, first: str, *, prompt: str
) -> tuple[str, str]:
    """The `exchange` in lines, as SMTP (RFC 4954) and POP (RFC 5034) both have it."""

    async def put(challenge: str) -> bytes:
        await dialogue.say(f"{prompt} {challenge}")
        return await dialogue.line()

    return await exchange(mechanism, first, put)


async def exchange(
    mechanism: str, first: str, put: Callable[[str], Awaitable[bytes | str]]
) -> tuple[str, str]:
    """The address and the secret. `first` is the response that came with the command, if any.

    `put` sends a challenge and gives the client's response, both in base64.
    """

    async def ask(challenge: bytes) -> str:
        return _decode(await put(b64encode(challenge).decode()))

    if mechanism == "LOGIN":  # Outlook gives up on an empty challenge
        return _decode(first) if first else await ask(b"Username:"), await ask(b"Password:")
    match (_decode(first) if first else await ask(b"")).split("\0"):
        case [acting_as, address, secret] if acting_as.lower() in ("", address.lower()):
            return address, secret
        case [_, _, _]:
            raise Unauthorized("Nobody can sign in as another.")
        case _:
            raise BadExchange("That is not PLAIN's three fields")


def _decode(response: bytes | str) -> str:
    if response in (b"*", "*"):
        raise BadExchange("Signing in was cancelled")
    try:
        return "" if response in (b"=", "=") else b64decode(response, validate=True).decode()
    except ValueError:
        raise BadExchange("That is not base64 of UTF-8") from None

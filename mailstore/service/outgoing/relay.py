"""The SMTP client that hands outgoing mail to the operator's relay."""

import asyncio
import re
import socket
import ssl
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from ipaddress import ip_address
from typing import Literal, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from aiosmtplib import SMTP, SMTPAuthenticationError, SMTPException, SMTPResponseException

from mailstore.errors import InvalidRequest
from mailstore.mime.compose_fields import one_line

_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
_FORM = "smtp://, smtp+starttls:// or smtps://[user:password@]host[:port][?tls_ca=FILE]"
_TIMEOUT = 60
_END_OF_DATA_TIMEOUT = 600  # RFC 5321 section 4.5.3.2.6: giving up here may double the mail
_BLOCK = 256 * 1024
_NEEDS_SIGN_IN = 530
_TOO_MUCH = 552
_ENHANCED_CODE = re.compile(r"[245]\.\d{1,3}\.\d{1,3}\b")  # RFC 3463
REFUSED_BY_FILTER = "Its filter refused it:"  # and then a reason, which may quote the mail too
ANSWERED = "The relay answered: "
_ANSWER = re.compile(rf"({ANSWERED}-?\d+(?: {_ENHANCED_CODE.pattern})?|{REFUSED_BY_FILTER}).*")
# As Postfix, Exim, Sendmail and Amazon SES name the message. The rest of a reply may quote it.
_QUEUE_ID = re.compile(
    r"(?:queued as |\bid=|^Ok (?=[0-9a-f]{16}-)|^2\.0\.0 (?=\w+ Message accepted))([\w-]{1,80})",
    re.ASCII,
)

Status = Literal["pending", "sent", "failed"]


@dataclass(frozen=True, slots=True)
class Relay:
    host: str
    port: int
    security: Literal["none", "starttls", "tls"]
    context: ssl.SSLContext
    user: str | None
    password: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class RecipientOutcome:
    """Where the mail to one recipient stands."""

    email: str
    status: Status = "pending"
    detail: str | None = None


class Attempt(NamedTuple):
    outcomes: list[RecipientOutcome]
    queue_id: str | None  # under which the relay has taken the message, if it says


def parse_relay(url: str) -> Relay:
    """No error repeats any of the URL, since a password may be anywhere in a mistyped one."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port or _PORTS[parts.scheme]
        options = dict(parse_qsl(parts.query, strict_parsing=True))
        authorities = options.pop("tls_ca", None)
        stray = options or parts.path.strip("/") or parts.fragment
        if not host or parts.scheme not in _PORTS or stray:
            raise ValueError
    except (KeyError, ValueError):
        raise InvalidRequest(f"The relay must be given as {_FORM}.") from None
    try:
        context = ssl.create_default_context(cafile=authorities)
    except OSError as error:
        raise InvalidRequest(f"The relay's tls_ca cannot be read: {error.strerror}.") from None
    plain = parts.scheme == "smtp" and _is_loopback(host) and not authorities
    return Relay(
        host,
        port,
        "tls" if parts.scheme == "smtps" else "none" if plain else "starttls",
        context,
        unquote(parts.username) if parts.username else None,
        unquote(parts.password or ""),
    )


async def submit(
    relay: Relay, sender: str, recipients: Sequence[str], raw: bytes
) -> AsyncGenerator[Attempt, None]:
    """Tries once, and yields once: before saying goodbye, so that no wait delays the record."""
    client = SMTP(
        hostname=relay.host,
        port=relay.port,
        use_tls=relay.security == "tls",
        start_tls=relay.security == "starttls",
        tls_context=relay.context,
        timeout=_TIMEOUT,
    )
    outcomes: dict[str, RecipientOutcome] = {}
    queue_id = None
    try:
        try:
            await _greet(client, relay)
        except (SMTPException, OSError) as error:
            # Whatever its code, this is for the operator to mend, and the mail should wait.
            rest = RecipientOutcome("", "pending", _describe(error))
        else:
            try:
                rest, queue_id = await _transact(client, sender, recipients, raw, outcomes)
            except (SMTPException, OSError) as error:
                rest = _refusal("", error)
        each = [outcomes.get(one) or replace(rest, email=one) for one in recipients]
        yield Attempt(each, queue_id)
        with suppress(SMTPException, OSError):
            await client.quit(timeout=2)
    finally:
        client.close()


async def _greet(client: SMTP, relay: Relay) -> None:
    await client.connect()
    await client.ehlo()
    if relay.user:
        await client.login(relay.user, relay.password)


async def _transact(
    client: SMTP,
    sender: str,
    recipients: Sequence[str],
    raw: bytes,
    refused: dict[str, RecipientOutcome],
) -> tuple[RecipientOutcome, str | None]:
    """Fills `refused`, and returns what holds for all the other recipients, and the queue id."""
    options = [f"SIZE={len(raw)}"] if client.supports_extension("size") else []
    international = [one for one in recipients if not one.isascii()]
    header_end = raw.find(b"\r\n\r\n")
    if not (sender.isascii() and (raw if header_end < 0 else raw[:header_end]).isascii()):
        international = list(recipients)
    if international and client.supports_extension("smtputf8"):
        options += ["SMTPUTF8", "BODY=8BITMIME"]
    elif international:
        detail = "The message has an international address, and the relay lacks SMTPUTF8."
        refused.update({one: RecipientOutcome(one, "failed", detail) for one in international})
    if "BODY=8BITMIME" not in options and not raw.isascii() and len(refused) < len(recipients):
        if not client.supports_extension("8bitmime"):  # RFC 6152 section 3
            detail = "The message has 8-bit text, and the relay lacks 8BITMIME."
            return RecipientOutcome("", "failed", detail), None
        options.append("BODY=8BITMIME")

    if len(refused) < len(recipients):
        await client.mail(sender, options=options, encoding="utf-8")
    for recipient in recipients:
        if recipient not in refused:
            try:
                await client.rcpt(recipient, encoding="utf-8")
            except SMTPResponseException as error:
                refused[recipient] = _refusal_of_recipient(recipient, error)
    queue_id = await _send_data(client, raw) if len(refused) < len(recipients) else None
    return RecipientOutcome("", "sent"), queue_id


async def _send_data(client: SMTP, raw: bytes) -> str | None:
    """As `client.data`, which would hold up the event loop while it escapes a large message."""
    reply = await client.execute_command(b"DATA")
    if reply.code != 354:
        raise SMTPResponseException(reply.code, reply.message)
    start = 0
    while start < len(raw) and client.protocol:
        end = raw.find(b"\n", start + _BLOCK) + 1 or len(raw)
        client.protocol.write((b"\n" + raw[start:end]).replace(b"\n.", b"\n..")[1:])
        start = end
        await asyncio.sleep(0)
    reply = await client.execute_command(b".", timeout=_END_OF_DATA_TIMEOUT)
    if reply.code != 250:
        raise SMTPResponseException(reply.code, reply.message)
    return found[1] if (found := _QUEUE_ID.search(reply.message)) else None


def _refusal(email: str, error: Exception) -> RecipientOutcome:
    code = error.code if isinstance(error, SMTPResponseException) else 0
    final = code >= 500 and code != _NEEDS_SIGN_IN
    return RecipientOutcome(email, "failed" if final else "pending", _describe(error))


def _refusal_of_recipient(email: str, error: SMTPResponseException) -> RecipientOutcome:
    """552 here means too many recipients, unless it names another cause (RFC 5321, 4.5.3.1.10)."""
    cause = _ENHANCED_CODE.match(error.message)
    if error.code == _TOO_MUCH and (cause is None or cause[0].endswith(".5.3")):
        return RecipientOutcome(email, "pending", _describe(error))
    return _refusal(email, error)


def without_text(detail: str) -> str:
    """For the log: of the relay's answer only the codes, since its text may quote the mail."""
    return _ANSWER.sub(r"\1", detail)


def _describe(error: Exception) -> str:
    if isinstance(error, SMTPAuthenticationError):  # its text may quote what we sent
        return f"The relay refused this server's user name or password ({error.code})."
    if isinstance(error, SMTPResponseException):
        text = f"{ANSWERED}{error.code} {error.message}"
    else:
        text = f"The relay cannot be used: {_why(error)}"
    return one_line(text.encode(errors="replace").decode())[:500]


def _why(error: BaseException) -> str:
    """The sender reads this, so a fault of the network is told without its number or address."""
    cause: BaseException | None = error
    while cause and (not isinstance(cause, OSError) or isinstance(cause, SMTPException)):
        cause = cause.__cause__
    match cause or error:
        case ssl.SSLCertVerificationError():
            return "its certificate is not trusted."
        case ssl.SSLError():
            return "TLS could not be set up with it."
        case socket.gaierror():
            return "its name cannot be looked up."
        case TimeoutError():
            return "it timed out."
        case ConnectionRefusedError():
            return "it refuses connections."
        case OSError():
            return "the connection to it failed."
        case _:
            return str(error)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

"""STARTTLS, LOGIN and AUTHENTICATE (RFC 9051 section 6.2)."""

import base64
from collections.abc import Awaitable

from mailstore.connections import sasl
from mailstore.errors import Forbidden, Unauthorized
from mailstore.imap.capabilities import capabilities
from mailstore.imap.state.session import Session
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.framing import read_reply
from mailstore.imap.syntax.status import Bad, No, Ok
from mailstore.service import failed_sign_ins
from mailstore.service.access import Access
from mailstore.service.sign_in import mail_apps


async def starttls(session: Session, command: Command) -> Ok:
    command.end()
    connection = session.wire.connection
    if not connection.can_start_tls:
        raise Bad("TLS is on already." if connection.is_secure else "This server has no TLS.")
    session.after_answer = connection.start_tls
    return Ok("Begin TLS.")


async def login(session: Session, command: Command) -> Ok:
    address, secret = command.space().astring(), command.space().astring()
    command.end()
    _require_privacy(session)
    return await _sign_in(session, address, secret)


async def authenticate(session: Session, command: Command) -> Ok:
    mechanism = command.space().word()
    initial = command.atom() if command.takes(b" ") else ""  # RFC 4959
    first = _decode(initial.encode()) if initial else None
    command.end()
    if mechanism not in sasl.MECHANISMS:
        raise No(f"{sasl.WHICH_THERE_ARE}.", "CANNOT")
    _require_privacy(session)
    if mechanism in sasl.WITH_BEARER:
        return await _enter(session, _with_bearer(session, mechanism, initial))
    if mechanism == "LOGIN":
        address = await _challenge(session, b"Username:") if first is None else first
        return await _sign_in(session, address, await _challenge(session, b"Password:"))
    match (await _challenge(session, b"") if first is None else first).split(b"\0"):  # RFC 4616
        case [acting_as, address, secret] if acting_as.lower() in (b"", address.lower()):
            return await _sign_in(session, address, secret)
        case [_, _, _]:
            failed_sign_ins.note("imap", session.wire.connection.client)
            raise No("Nobody can sign in as another.", "AUTHORIZATIONFAILED")
        case _:
            raise No("That is not PLAIN's three fields.", "AUTHENTICATIONFAILED")


def _require_privacy(session: Session) -> None:
    if not session.wire.connection.takes_password:
        raise No("A password is taken only over TLS.", "PRIVACYREQUIRED")


async def _challenge(session: Session, prompt: bytes) -> bytes:
    await session.wire.ask_for_more(base64.b64encode(prompt))
    reply = await read_reply(session.wire)
    if reply == b"*":
        raise Bad("Signing in was cancelled.")
    return _decode(reply)


def _decode(text: bytes) -> bytes:
    try:
        return b"" if text == b"=" else base64.b64decode(text, validate=True)
    except ValueError:
        raise Bad("That is not base64.") from None


async def _with_bearer(session: Session, mechanism: str, first: str) -> Access:
    async def put(challenge: str) -> bytes:
        await session.wire.ask_for_more(challenge.encode())
        return await read_reply(session.wire)

    client = session.wire.connection.client
    try:
        return await mail_apps.with_sasl(
            session.service, mechanism, first, put, protocol="imap", client=client
        )
    except sasl.BadExchange as error:
        raise Bad(f"{error}.") from None


async def _sign_in(session: Session, address: bytes, secret: bytes) -> Ok:
    client = session.wire.connection.client
    try:
        given = address.decode(), secret.decode()
    except UnicodeDecodeError:
        failed_sign_ins.note("imap", client)
        raise No("The address and the password must be in UTF-8.", "AUTHENTICATIONFAILED") from None
    signing_in = mail_apps.with_password(session.service, *given, protocol="imap", client=client)
    return await _enter(session, signing_in)


async def _enter(session: Session, signing_in: Awaitable[Access]) -> Ok:
    try:
        access = await signing_in
    except Unauthorized as error:
        raise No(str(error), "AUTHENTICATIONFAILED") from None
    except Forbidden as error:
        raise No(str(error), "CONTACTADMIN") from None
    session.wire.connection.signed_in(access.account.id)
    session.sign_in(access)
    return Ok("Signed in.", capabilities(session))

"""One connection, from its greeting to its end."""

import asyncio
from functools import partial

from mailstore import errors
from mailstore.connections import Connection, sasl
from mailstore.connections.dialogue import LINE_BYTES, Dialogue, Ended, Ending
from mailstore.mail.model import scripts
from mailstore.managesieve import commands, syntax
from mailstore.managesieve.syntax import Command, response, string
from mailstore.service import sessions
from mailstore.service.access import Access
from mailstore.service.core import Service
from mailstore.service.sign_in import mail_apps
from mailstore.sieve import CAPABILITIES, MAX_REDIRECTS, MAX_SCRIPT_BYTES

PATIENCE = 1800.0  # seconds for a command (RFC 5804 section 1.2)
PATIENCE_BEFORE_SIGN_IN = 60.0
COMMANDS_BEFORE_SIGN_IN = 30


class _NeedsTls(errors.Unauthorized):
    pass


_CODES: dict[type[errors.MailstoreError], bytes] = {  # RFC 5804 section 1.3
    errors.TryLater: b"TRYLATER",
    errors.NotFound: b"NONEXISTENT",
    errors.TooLarge: b"QUOTA/MAXSIZE",
    scripts.TooMany: b"QUOTA/MAXSCRIPTS",
    scripts.IsActive: b"ACTIVE",
    scripts.NameTaken: b"ALREADYEXISTS",
    _NeedsTls: b"ENCRYPT-NEEDED",
}


async def serve(service: Service, connection: Connection) -> None:
    with Dialogue(connection, PATIENCE_BEFORE_SIGN_IN) as dialogue:
        session = _Session(service, dialogue)
        try:
            await session.run()
        except Ended as ended:
            code = b"TRYLATER" if ended.why is Ending.STOPPING else b""
            await session.say(response(b"BYE", ended.why.value, code))
        except syntax.Lost as lost:
            await session.say(response(b"BYE", str(lost)))


class _Session:
    def __init__(self, service: Service, dialogue: Dialogue) -> None:
        self._service, self._dialogue, self._connection = service, dialogue, dialogue.connection
        self._access: Access | None = None
        self._revocation: asyncio.Task[None] | None = None
        self._is_over = False

    async def run(self) -> None:
        await self._tell_capabilities()
        count = 0
        while not self._is_over:
            count = 0 if self._access else count + 1
            if count > COMMANDS_BEFORE_SIGN_IN:
                raise Ended(Ending.CHATTY)
            largest = MAX_SCRIPT_BYTES if self._access else LINE_BYTES
            try:
                await self._answer(await syntax.read_command(self._dialogue, largest))
            except errors.MailstoreError as error:
                code = next((_CODES[kind] for kind in type(error).__mro__ if kind in _CODES), b"")
                await self.say(response(b"NO", str(error), code))
            except sasl.BadExchange as error:
                await self.say(response(b"NO", str(error)))

    async def say(self, *lines: bytes) -> None:
        await self._dialogue.send(b"".join(line + b"\r\n" for line in lines))

    async def _answer(self, command: Command) -> None:
        if self._access:
            self._access = await sessions.renewed(self._access)
            if self._access is None:
                raise Ended(Ending.REVOKED)
        match command.verb, *command.arguments:
            case ("CAPABILITY",):
                await self._tell_capabilities()
            case ("NOOP",):
                await self.say(response(b"OK", "Done"))
            case "NOOP", str(tag):
                await self.say(response(b"OK", "Done", b"TAG " + string(tag)))
            case ("LOGOUT",):
                self._is_over = True
                await self.say(response(b"OK", "Bye"))
            case ("STARTTLS",) if not self._access:
                await self._start_tls()
            case "AUTHENTICATE", str(mechanism) if not self._access:
                await self._authenticate(mechanism.upper(), "")
            case "AUTHENTICATE", str(mechanism), str(first) if not self._access:
                await self._authenticate(mechanism.upper(), first)
            case ("UNAUTHENTICATE",) if self._access:
                await self._unauthenticate()
            case verb, *_ if self._access and verb in commands.TAKES:
                await self.say(*await commands.answer(self._access, command))
            case _:
                state = "after" if self._access else "before"
                raise errors.InvalidRequest(f"There is no such command {state} signing in.")

    async def _tell_capabilities(self) -> None:
        offers: dict[str, str | None] = {
            "IMPLEMENTATION": "mailstore",
            "SIEVE": " ".join(CAPABILITIES),
            "MAXREDIRECTS": str(MAX_REDIRECTS),
            "SASL": " ".join(sasl.MECHANISMS) if self._connection.takes_password else "",
            "UNAUTHENTICATE": None,
            "VERSION": "1.0",
        }
        if self._access:
            offers["OWNER"] = self._access.account.address
        elif self._connection.can_start_tls:
            offers["STARTTLS"] = None
        lines = (
            string(name) if value is None else b"%b %b" % (string(name), string(value))
            for name, value in offers.items()
        )
        await self.say(*lines, response(b"OK", "mailstore is ready"))

    async def _start_tls(self) -> None:
        if not self._connection.can_start_tls:
            raise errors.InvalidRequest("TLS cannot be started now.")
        await self.say(response(b"OK", "Begin TLS"))
        await self._dialogue.start_tls()
        await self._tell_capabilities()

    async def _authenticate(self, mechanism: str, first: str) -> None:
        if not self._connection.takes_password:
            raise _NeedsTls("A password is taken only over TLS.")
        if mechanism not in sasl.MECHANISMS:
            raise errors.InvalidRequest(f"{sasl.WHICH_THERE_ARE}.")
        client = self._connection.client
        access = await mail_apps.with_sasl(
            self._service, mechanism, first, self._challenge, protocol="managesieve", client=client
        )
        self._connection.signed_in(access.account.id)
        self._access, self._dialogue.patience = access, PATIENCE
        revoked = partial(sessions.until_revoked, access)
        self._revocation = self._dialogue.end_after(revoked, Ending.REVOKED)
        await self.say(response(b"OK", "Signed in"))

    async def _challenge(self, challenge: str) -> str:
        await self.say(string(challenge))
        return await syntax.read_string(self._dialogue)

    async def _unauthenticate(self) -> None:
        """The connection still counts towards that account, until it signs in to another."""
        assert self._revocation
        self._revocation.cancel()
        self._access, self._dialogue.patience = None, PATIENCE_BEFORE_SIGN_IN
        await self.say(response(b"OK", "Signed out"))

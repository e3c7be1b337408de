"""One connection, from its greeting to its end."""

from collections.abc import Awaitable, Callable
from functools import partial

from mailstore import errors
from mailstore.connections import Connection, sasl
from mailstore.connections.dialogue import LINE_BYTES, Dialogue, Ended, Ending, LineTooLong
from mailstore.pop.transaction import Transaction
from mailstore.service import sessions
from mailstore.service.access import Access
from mailstore.service.by_uid import maildrop
from mailstore.service.core import Service
from mailstore.service.sign_in import mail_apps

PATIENCE = 600.0  # seconds for a command (RFC 1939 section 3)
PATIENCE_BEFORE_SIGN_IN = 60.0
COMMANDS_BEFORE_SIGN_IN = 30

_CAPABILITIES = ("TOP", "UIDL", "PIPELINING", "RESP-CODES", "AUTH-RESP-CODE")
_CODES: dict[type[errors.MailstoreError], str] = {  # RFC 3206
    errors.TryLater: "[SYS/TEMP] ",
    errors.Unauthorized: "[AUTH] ",
    errors.Forbidden: "[SYS/PERM] ",
}


async def serve(service: Service, connection: Connection) -> None:
    with Dialogue(connection, PATIENCE_BEFORE_SIGN_IN) as dialogue:
        try:
            await _Session(service, dialogue).run()
        except Ended as ended:  # without QUIT, so nothing is destroyed
            await dialogue.say(f"-ERR [SYS/TEMP] {ended.why.value}")


class _Session:
    def __init__(self, service: Service, dialogue: Dialogue) -> None:
        self._service, self._dialogue, self._connection = service, dialogue, dialogue.connection
        self._commands: dict[str, Callable[[str], Awaitable[None]]] = {
            "CAPA": self._capa,
            "STLS": self._stls,
            "USER": self._user,
            "PASS": self._pass,
            "AUTH": self._auth,
            "QUIT": self._quit,
        }
        self._address: str | None = None  # as USER gave it
        self._transaction: Transaction | None = None
        self._is_over = False

    async def run(self) -> None:
        await self._dialogue.say("+OK mailstore is ready")
        commands = 0
        while not self._is_over:
            if not self._transaction and (commands := commands + 1) > COMMANDS_BEFORE_SIGN_IN:
                raise Ended(Ending.CHATTY)
            try:
                await self._answer(await self._dialogue.line())
            except errors.MailstoreError as error:
                code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), "")
                await self._dialogue.say(f"-ERR {code}{' '.join(str(error).split())[:400]}")
            except sasl.BadExchange as error:
                await self._dialogue.say(f"-ERR {error}")
            except LineTooLong:
                await self._dialogue.say(f"-ERR A line may have {LINE_BYTES} bytes")

    async def _answer(self, line: bytes) -> None:
        try:
            verb, _, argument = line.decode().partition(" ")
        except UnicodeDecodeError:
            raise errors.InvalidRequest("A command must be in UTF-8.") from None
        if (command := self._commands.get(verb := verb.upper())) is None:
            state = "after" if self._transaction else "before"
            raise errors.InvalidRequest(f"There is no such command {state} signing in.")
        self._is_over = verb == "QUIT"  # even if it fails (RFC 1939 section 6)
        if self._transaction:
            if (access := await sessions.renewed(self._transaction.access)) is None:
                raise Ended(Ending.REVOKED)
            self._transaction.access = access
        await command(argument if verb == "PASS" else argument.strip(" "))

    async def _capa(self, argument: str) -> None:
        offers = [*_CAPABILITIES]
        if self._connection.takes_password:
            offers += ["USER", f"SASL {' '.join(sasl.MECHANISMS)}"]
        if self._connection.can_start_tls and not self._transaction:
            offers.append("STLS")
        await self._dialogue.say("+OK", *offers, ".")

    async def _stls(self, argument: str) -> None:
        if not self._connection.can_start_tls:
            raise errors.InvalidRequest("TLS cannot be started now.")
        await self._dialogue.say("+OK Begin TLS")
        await self._dialogue.start_tls()
        self._address = None

    async def _user(self, address: str) -> None:
        self._require_privacy()
        self._address = address
        await self._dialogue.say("+OK")

    async def _pass(self, secret: str) -> None:
        address, self._address = self._address, None
        if address is None:
            raise errors.InvalidRequest("USER comes first.")
        access = await mail_apps.with_password(
            self._service, address, secret, protocol="pop", client=self._connection.client
        )
        await self._begin(access)

    async def _auth(self, argument: str) -> None:
        self._require_privacy()
        mechanism, _, first = argument.partition(" ")
        if (mechanism := mechanism.upper()) not in sasl.MECHANISMS:
            raise errors.InvalidRequest(f"{sasl.WHICH_THERE_ARE}.")
        put, client = sasl.in_lines(self._dialogue, "+"), self._connection.client
        access = await mail_apps.with_sasl(
            self._service, mechanism, first, put, protocol="pop", client=client
        )
        await self._begin(access)

    async def _quit(self, argument: str) -> None:
        if self._transaction:
            await self._transaction.update()
        await self._dialogue.say("+OK Bye")

    def _require_privacy(self) -> None:
        if not self._connection.takes_password:
            raise errors.Unauthorized("A password is taken only over TLS.")

    async def _begin(self, access: Access) -> None:
        listing = await maildrop.list_inbox(access)
        self._connection.signed_in(access.account.id)
        self._transaction = Transaction(self._dialogue, access, listing)
        self._commands = {"CAPA": self._capa, "QUIT": self._quit, **self._transaction.commands}
        self._dialogue.patience = PATIENCE
        self._dialogue.end_after(partial(sessions.until_revoked, access), Ending.REVOKED)
        await self._dialogue.say("+OK Signed in")

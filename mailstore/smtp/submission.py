"""One connection of a mail app that has mail to send (RFC 6409). It must sign in first."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from mailstore import errors
from mailstore.accounts.model import Scope
from mailstore.connections import Connection, sasl
from mailstore.connections.dialogue import Ended, Ending
from mailstore.metrics import SUBMISSIONS
from mailstore.service import sessions, submitting
from mailstore.service.access import Access
from mailstore.service.core import Service
from mailstore.service.sign_in import mail_apps
from mailstore.service.spool import Spool
from mailstore.smtp import session
from mailstore.smtp.syntax import Refusal, Sender

PATIENCE_BEFORE_SIGN_IN = 60.0
COMMANDS_BEFORE_SIGN_IN = 30

_Codes = Mapping[type[errors.MailstoreError], str]  # the first that fits (RFC 3463)

_OF_AUTH: _Codes = {errors.TryLater: "454 4.7.0", errors.MailstoreError: "535 5.7.8"}
_OF_MAIL: _Codes = {
    errors.TryLater: "451 4.3.0",
    errors.Forbidden: "550 5.7.1",
    errors.MailstoreError: "553 5.1.7",
}
_OF_RCPT: _Codes = {errors.MailstoreError: "553 5.1.3"}
_OF_DATA: _Codes = {
    errors.RateLimited: "451 4.7.1",
    errors.TryLater: "451 4.3.0",
    errors.Forbidden: "550 5.7.1",
    errors.OverQuota: "552 5.2.2",
    errors.TooLarge: "552 5.3.4",
    errors.MailstoreError: "554 5.6.0",
}


async def serve(service: Service, connection: Connection) -> None:
    await _Submission(service, connection).run("ESMTP")


class _Submission(session.Session[str]):
    def __init__(self, service: Service, connection: Connection) -> None:
        super().__init__(connection)
        self.commands |= {
            "EHLO": self._ehlo,
            "HELO": partial(self.greet, extensions=None),
            "STARTTLS": self._starttls,
            "AUTH": self._auth,
        }
        self.dialogue.patience = PATIENCE_BEFORE_SIGN_IN
        self._service, self._connection = service, connection
        self._access: Access | None = None
        self._commands_left = COMMANDS_BEFORE_SIGN_IN

    async def answer_next(self) -> None:
        if self._access is None:
            if not self._commands_left:
                raise Ended(Ending.CHATTY)
            self._commands_left -= 1
        await super().answer_next()

    async def check_sender(self, address: str) -> None:
        with _refusing(_OF_MAIL):
            await submitting.check_sender(await self._renewed(), address)

    async def check_recipient(self, address: str, sender: Sender) -> str:
        if len(self.recipients) >= (most := self._service.sending_limits.per_message):
            raise Refusal(f"452 4.5.3 A message may have {most} recipients")
        with _refusing(_OF_RCPT):
            return submitting.check_recipient(address)

    async def answer_message(self, sender: Sender, message: Spool | str) -> None:
        reply = message if isinstance(message, str) else await self._submit(sender, message)
        SUBMISSIONS.labels(reply[:3]).inc()
        await self.dialogue.say(reply)

    async def _submit(self, sender: Sender, message: Spool) -> str:
        try:
            access = await self._renewed()
            sent = await submitting.submit(access, message, sender.address, self.recipients)
        except errors.MailstoreError as error:
            return _reply_to(error, _OF_DATA)
        return f"250 2.0.0 Queued as {sent.task}"

    async def _renewed(self) -> Access:
        if self._access is None:
            raise Refusal("530 5.7.0 Sign in first")
        self._access = await sessions.renewed(self._access)
        if self._access is None:
            raise Ended(Ending.REVOKED)
        return self._access

    async def _ehlo(self, client: str) -> None:
        offers = {
            "STARTTLS": self._connection.can_start_tls and not self._access,
            f"AUTH {' '.join(sasl.MECHANISMS)}": self._connection.takes_password,
        }
        await self.greet(client, tuple(offer for offer, holds in offers.items() if holds))

    async def _starttls(self, argument: str) -> None:
        if argument:
            raise Refusal("501 5.5.4 STARTTLS takes no parameters")
        if self._access or not self._connection.can_start_tls:
            raise Refusal("503 5.5.1 TLS cannot be started now")
        await self.dialogue.say("220 2.0.0 Begin TLS")
        await self.dialogue.start_tls()
        self.is_greeted = False  # RFC 3207 section 4.2

    async def _auth(self, argument: str) -> None:
        self.require_greeting()
        mechanism, _, first = argument.partition(" ")
        if self._access:
            raise Refusal("503 5.5.1 You have signed in already")
        if not self._connection.takes_password:
            raise Refusal("538 5.7.11 A password is taken only over TLS")
        if (mechanism := mechanism.upper()) not in sasl.MECHANISMS:
            raise Refusal(f"504 5.5.4 {sasl.WHICH_THERE_ARE}")
        try:
            with _refusing(_OF_AUTH):
                await self._sign_in(mechanism, first)
        except sasl.BadExchange as error:
            raise Refusal(f"501 5.5.2 {error}") from None
        await self.dialogue.say("235 2.7.0 Signed in")

    async def _sign_in(self, mechanism: str, first: str) -> None:
        put, client = sasl.in_lines(self.dialogue, "334"), self._connection.client
        access = await mail_apps.with_sasl(
            self._service, mechanism, first, put, protocol="submission", client=client
        )
        access.require(Scope.SEND)
        self._connection.signed_in(access.account.id)
        self._access = access
        self.dialogue.patience = session.PATIENCE
        self.dialogue.end_after(partial(sessions.until_revoked, access), Ending.REVOKED)


@contextmanager
def _refusing(codes: _Codes) -> Iterator[None]:
    try:
        yield
    except errors.MailstoreError as error:
        raise Refusal(_reply_to(error, codes)) from None


def _reply_to(error: errors.MailstoreError, codes: _Codes) -> str:
    code = next(code for kind, code in codes.items() if isinstance(error, kind))
    return f"{code} {' '.join(str(error).split())[:400]}"

"""What signing in gives: who acts, on which account, and with which rights."""

from dataclasses import dataclass

from mailstore.accounts.credentials import Bearer, Credential
from mailstore.accounts.model import Account, Scope
from mailstore.accounts.shares import Delegation, Rights
from mailstore.errors import Forbidden
from mailstore.mail.model.ids import Ids
from mailstore.mail.storage.budget import Room
from mailstore.service.consistency import Consistency
from mailstore.service.core import Service


@dataclass(frozen=True, slots=True)
class Actor:
    """Who has signed in, and with what."""

    account: Account  # as it was then; a long connection asks `sessions.renewed`
    credential: Credential


@dataclass(frozen=True, slots=True)
class Access:
    service: Service
    actor: Actor
    account: Account  # whose mail is acted on
    rights: frozenset[Scope]  # the credential's; `may` also knows those of the share
    consistency: Consistency
    epoch: str  # of the account's history
    ids: Ids
    share: Rights | None = None  # None in the actor's own mailbox

    @property
    def delegate(self) -> Account | None:
        """The actor, if the mailbox is another's."""
        return self.actor.account if self.share else None

    @property
    def stands_on(self) -> tuple[Credential | Delegation, ...]:
        """It ends when any of these does."""
        if self.share is None:
            return (self.actor.credential,)
        return self.actor.credential, Delegation(self.account.id, self.actor.account.id)

    def room_for(self, size: int) -> Room:
        """For so many bytes of mail in memory. It goes around an operation, never inside one."""
        return self.service.budget.for_mail(self.account.id, size)

    def may(self, right: Scope) -> bool:
        return right in self.rights and (self.share is None or right in self.share.scopes)

    def require(self, *rights: Scope) -> None:
        for right in rights:
            if right not in self.rights:
                raise Forbidden(f"This needs a token with the scope '{right}'.")
            if not self.may(right):
                raise Forbidden(f"{self.account.address} is shared with you only to {self.share}.")

    def require_owner(self) -> None:
        if self.share:
            raise Forbidden(f"Only the owner of {self.account.address} may do this.")

    def require_session(self) -> Bearer:
        self.require_owner()
        credential = self.actor.credential
        if not (isinstance(credential, Bearer) and credential.token.is_session):
            raise Forbidden("This needs a session. Sign in with POST /v1/sessions.")
        return credential

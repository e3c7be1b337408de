"""What a method is given: its account, and what the request has come to so far."""

from dataclasses import dataclass, field

from mailstore.errors import Forbidden
from mailstore.jmap.errors import Json, MethodError, invalid_arguments
from mailstore.jmap.limits import MAX_RESPONSE_BYTES
from mailstore.mail.model.values import Head, MessageRecord
from mailstore.service import mailboxes
from mailstore.service.access import Access


@dataclass(slots=True)
class Batch:
    """Lasts for one request."""

    own: Access
    using: frozenset[str]
    created_ids: dict[str, str]
    implied: list[tuple[str, Json]] = field(default_factory=list)  # calls to make after this one
    # What the last query read, by account, so that a get which follows need not read it again.
    found: dict[str, tuple[dict[str, MessageRecord], Head]] = field(default_factory=dict)
    room: int = MAX_RESPONSE_BYTES
    _shared: dict[str, Access] = field(default_factory=dict)

    async def access_to(self, account: str, otherwise: str = "accountNotFound") -> Access:
        if account == self.own.account.id:
            return self.own
        if account not in self._shared:
            try:
                self._shared[account] = await enter(self.own, account)
            except Forbidden as error:
                raise MethodError(otherwise, str(error)) from None
        return self._shared[account]

    def require_room(self, size: int) -> None:
        if size > self.room:
            most = f"A response may have {MAX_RESPONSE_BYTES >> 20} MiB. Ask for less at a time."
            raise MethodError("requestTooLarge", most)


@dataclass(frozen=True, slots=True)
class Call:
    batch: Batch
    access: Access

    async def source(self, account: str) -> "Call":
        """In the account from which something is to be copied."""
        if account == self.access.account.id:
            raise invalid_arguments("A copy is from one account to another.")
        return Call(self.batch, await self.batch.access_to(account, "fromAccountNotFound"))

    def real_id(self, id: str) -> str:
        """A creation id that stands for nothing is left as it is, and so is not found."""
        return self.batch.created_ids.get(id[1:], id) if id.startswith("#") else id


async def enter(own: Access, account: str) -> Access:
    """An account goes by its id alone."""
    if account == own.account.id:
        return own
    if (access := await mailboxes.enter(own, account)).account.id != account:
        raise mailboxes.NotShared
    return access

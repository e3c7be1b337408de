"""One client: who has signed in, what it has enabled, and the folder that it has selected."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import Flag, auto

from mailstore.accounts.model import Scope
from mailstore.imap.state.selected import Selected
from mailstore.imap.syntax import limits, names
from mailstore.imap.syntax.status import Bad, Bye, Ok
from mailstore.imap.syntax.wire import Wire
from mailstore.mail.model.folder_names import name_of, path_of
from mailstore.mail.model.folders import Path
from mailstore.service import sessions
from mailstore.service.access import Access
from mailstore.service.core import Service


class State(Flag):
    """RFC 9051 section 3."""

    NOT_AUTHENTICATED = auto()
    AUTHENTICATED = auto()
    SELECTED = auto()
    LOGOUT = auto()


def revoked() -> Bye:
    return Bye("That password or token no longer holds.", "EXPIRED")


def unshared() -> Bye:
    return Bye("That mailbox is no longer shared with you.", "NOPERM")


@dataclass(slots=True, eq=False)
class Session:
    service: Service
    wire: Wire
    state: State = State.NOT_AUTHENTICATED
    # What the client has enabled.
    rev2: bool = False
    utf8: bool = False
    condstore: bool = False
    qresync: bool = False
    after_answer: Callable[[], Awaitable[None]] | None = None
    signed_in: asyncio.Event = field(default_factory=asyncio.Event)
    _access: Access | None = None
    _selected: Selected | None = None

    @property
    def access(self) -> Access:
        """To one's own account. The selected folder, which may be another's, has its own."""
        if self._access is None:
            raise Bad("Sign in first.")
        return self._access

    @property
    def selected(self) -> Selected:
        if self._selected is None:
            raise Bad("Select a folder first.")
        return self._selected

    def sign_in(self, access: Access) -> None:
        self._access, self.state = access, State.AUTHENTICATED
        self.wire.limits = limits.SIGNED_IN
        self.signed_in.set()

    async def renew_access(self) -> None:
        """Before each command, so that it has the present rights and quota."""
        if self._access:
            access = await sessions.renewed(self._access)
            if access is None:
                raise revoked()
            self._access = access
        if self._selected:
            await self._renew_selected(self._selected)

    async def _renew_selected(self, selected: Selected) -> None:
        access = await sessions.renewed(selected.access) if selected.access.share else self.access
        if access is None:  # IMAP has no way to tell an app that its folder was closed
            raise unshared()
        selected.access = access
        if not (selected.read_only or access.may(Scope.MODIFY)):
            selected.read_only = True
            self.wire.untagged(Ok("You may now only read this folder.", "READ-ONLY"))

    def has_selected(self, access: Access, folder: int) -> bool:
        if (selected := self._selected) is None:
            return False
        return (selected.access.account.id, selected.number) == (access.account.id, folder)

    def select(self, folder: Selected | None) -> None:
        self._selected, self.state = folder, State.SELECTED if folder else State.AUTHENTICATED

    def enable_condstore(self) -> None:
        """For each command that implies it (RFC 7162 section 3.1)."""
        if self._selected and not self.condstore:
            self.wire.untagged(Ok("Highest.", f"HIGHESTMODSEQ {self._selected.told_modseq}"))
        self.condstore = True

    def decode_path(self, name: bytes) -> Path:
        return path_of(names.decode(name, utf8=self.utf8))

    def encode_path(self, path: Path) -> bytes:
        return names.encode(name_of(path), utf8=self.utf8)

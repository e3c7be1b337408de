"""ACL (RFC 4314). An app can ask what it may do. Sharing is set elsewhere, for a whole mailbox."""

from mailstore.accounts.model import Scope
from mailstore.imap.state.lookup import find_folder
from mailstore.imap.state.session import Session
from mailstore.imap.syntax import names
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.status import No

# What each right takes (section 2.1). Older apps know only `c` for `kx`, and `d` for `te`.
_RIGHTS = {
    "lr": [Scope.READ],
    "sw": [Scope.MODIFY],
    "i": [Scope.INSERT],
    "p": [Scope.SEND],
    "kxc": [Scope.MODIFY],
    "ted": [Scope.MODIFY, Scope.DESTROY],
}


async def my_rights(session: Session, command: Command) -> None:
    name = command.space().astring()
    command.end()
    access = (await find_folder(session, name)).access
    held = "".join(rights for rights, scopes in _RIGHTS.items() if all(map(access.may, scopes)))
    session.wire.untagged(b"MYRIGHTS %b %b" % (names.as_spelt(name), held.encode()))


async def administer(session: Session, command: Command) -> None:
    """GETACL, SETACL, DELETEACL and LISTRIGHTS, which take the right `a`. Nobody has it."""
    await find_folder(session, command.space().astring())
    raise No("Sharing is set in the browser, for the whole mailbox.", "NOPERM")

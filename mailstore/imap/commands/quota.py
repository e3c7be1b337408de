"""QUOTA (RFC 9208). An account with a quota has one root, which is named by the empty string."""

from mailstore.imap.state.session import Session
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.status import No
from mailstore.service import own_account


async def get_quota(session: Session, command: Command) -> None:
    root = command.space().astring()
    command.end()
    quota = None if root else await _quota(session)
    if quota is None:
        raise No("There is no such quota root.", "NONEXISTENT")
    session.wire.untagged(quota)


async def get_quota_root(session: Session, command: Command) -> None:
    """The folder need not exist."""
    name = command.space().astring()
    command.end()
    folder, quota = session.encode_path(session.decode_path(name)), await _quota(session)
    session.wire.untagged(b'QUOTAROOT %b ""' % folder if quota else b"QUOTAROOT %b" % folder)
    if quota:
        session.wire.untagged(quota)


async def set_quota(session: Session, command: Command) -> None:
    raise No("Only the operator can set a quota.", "NOPERM")


async def _quota(session: Session) -> bytes | None:
    account, head = await own_account.describe(session.access)
    if account.quota is None:
        return None
    return b'QUOTA "" (STORAGE %d %d)' % (-(-head.usage // 1024), account.quota // 1024)

"""QUOTA (RFC 9208). An account with a quota has one root.

One's own is named by the empty string, and a shared mailbox's by the level above its folders.
"""

from mailstore.imap.state.lookup import locate
from mailstore.imap.state.session import Session
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.namespaces import OTHER_USERS
from mailstore.imap.syntax.status import No
from mailstore.service import own_account
from mailstore.service.access import Access


async def get_quota(session: Session, command: Command) -> None:
    root = command.space().astring()
    command.end()
    access, path = await locate(session, root) if root else (session.access, ())
    quota = None if path else await _quota(session, access)
    if quota is None:
        raise No("There is no such quota root.", "NONEXISTENT")
    session.wire.untagged(quota)


async def get_quota_root(session: Session, command: Command) -> None:
    """The folder need not exist."""
    name = command.space().astring()
    command.end()
    access, _ = await locate(session, name)
    folder, quota = session.encode_path(session.decode_path(name)), await _quota(session, access)
    if quota is None:
        session.wire.untagged(b"QUOTAROOT %b" % folder)
    else:
        session.wire.untagged(b"QUOTAROOT %b %b" % (folder, _root(session, access)))
        session.wire.untagged(quota)


async def set_quota(session: Session, command: Command) -> None:
    raise No("Only the operator can set a quota.", "NOPERM")


async def _quota(session: Session, access: Access) -> bytes | None:
    account, head = await own_account.describe(access)
    if account.quota is None:
        return None
    used, most = -(-head.usage // 1024), account.quota // 1024
    return b"QUOTA %b (STORAGE %d %d)" % (_root(session, access), used, most)


def _root(session: Session, access: Access) -> bytes:
    return session.encode_path((OTHER_USERS, access.account.address)) if access.share else b'""'

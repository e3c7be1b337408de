"""STATUS (RFC 9051 section 6.3.11), which LIST can also give for many folders (RFC 5819)."""

from collections.abc import Callable

from mailstore.imap.state import updates
from mailstore.imap.state.lookup import find_folder
from mailstore.imap.state.session import Session
from mailstore.imap.syntax import limits, names
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.status import Bad
from mailstore.mail.model.uids import last_modseq, uid_validity_of
from mailstore.mail.model.values import Collection, Head
from mailstore.service.access import Access
from mailstore.service.by_uid import folder_reads

_FROM_THE_FOLDER: dict[str, Callable[[Collection, Head], int]] = {
    "MESSAGES": lambda folder, _: folder.counts.total + folder.counts.flagged_deleted,
    "UNSEEN": lambda folder, _: folder.counts.unread + folder.counts.flagged_deleted_unread,
    "DELETED": lambda folder, _: folder.counts.flagged_deleted,
    "SIZE": lambda folder, _: folder.counts.crlf_size,
    "UIDNEXT": lambda folder, _: folder.uid_next,
    "UIDVALIDITY": uid_validity_of,
    "HIGHESTMODSEQ": lambda folder, head: min(folder.highest_modseq, last_modseq(head)),
    "APPENDLIMIT": lambda *_: limits.SIGNED_IN.message_bytes,
}
_ITEMS = {*_FROM_THE_FOLDER, "RECENT", "DELETED-STORAGE"}


async def status(session: Session, command: Command) -> None:
    name, items = command.space().astring(), read_items(command.space())
    command.end()
    access, _, folder, tree = await find_folder(session, name)
    await send_status(session, names.as_spelt(name), access, folder, tree.head, items)


def read_items(command: Command) -> list[str]:
    items = command.list_of(command.word)
    if unknown := set(items) - _ITEMS:
        raise Bad(f"There is no status item {min(unknown)}.")
    return list(dict.fromkeys(items))


async def send_status(
    session: Session, name: bytes, access: Access, folder: Collection, head: Head, items: list[str]
) -> None:
    if "HIGHESTMODSEQ" in items:
        session.enable_condstore()
    values = [f"{item} {await _value(session, access, folder, head, item)}" for item in items]
    session.wire.untagged(b"STATUS %b (%b)" % (name, " ".join(values).encode()))


async def _value(
    session: Session, access: Access, folder: Collection, head: Head, item: str
) -> int:
    if item == "RECENT":
        return await _count_recent(session, access, folder)
    if item == "DELETED-STORAGE":  # RFC 9208 section 4.1.4
        return -(-await folder_reads.deleted_size(access, folder.number) // 1024)
    return _FROM_THE_FOLDER[item](folder, head)


async def _count_recent(session: Session, access: Access, folder: Collection) -> int:
    if not folder.counts.crlf_size:
        return 0
    uids = (await folder_reads.open_folder(access, folder.number)).uids
    recent = await updates.recent_among(session, access, folder.number, uids, claim=False)
    if session.has_selected(access, folder.number):
        recent |= session.selected.recent & uids
    return len(recent)

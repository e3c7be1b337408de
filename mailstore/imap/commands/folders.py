"""CREATE, DELETE, RENAME, SUBSCRIBE and UNSUBSCRIBE (RFC 9051 sections 6.3.4 to 6.3.8)."""

from mailstore.imap.commands.select import close_selected
from mailstore.imap.state.lookup import find_folder
from mailstore.imap.state.session import Session, State
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.status import No
from mailstore.mail.model.folders import FolderTree, Path
from mailstore.mail.model.values import BUILT_IN, INBOX
from mailstore.service import folders
from mailstore.service.by_uid import folder_reads, folder_writes


async def create(session: Session, command: Command) -> None:
    path = session.decode_path(_read_name(command))
    _require_free(await folders.tree(session.access), path)
    await folders.create(session.access, path)


async def delete(session: Session, command: Command) -> None:
    path, folder, tree = await find_folder(session, _read_name(command))
    if folder.number not in BUILT_IN and any(
        each.parent == folder.number for each in tree.folders.values()
    ):
        raise No("Delete or move the folders inside it first.", "HASCHILDREN")
    await folders.delete(session.access, folder.number, path)
    if session.state is State.SELECTED and session.selected.number == folder.number:
        close_selected(session)


async def rename(session: Session, command: Command) -> None:
    old_name, new_name = command.space().astring(), _read_name(command)
    (_, folder, tree), path = await find_folder(session, old_name), session.decode_path(new_name)
    if folder.number == INBOX:  # which stays, with the folders inside it, and gives up its mail
        _require_free(tree, path)
        await folders.create(session.access, path)
        target = (await find_folder(session, new_name)).folder.number
        inbox = await folder_reads.open_folder(session.access, INBOX)
        await folder_writes.move(session.access, INBOX, inbox.uids, target)
        return
    if path in tree.folders or tree.find(path) != folder:  # only the case may be new
        _require_free(tree, path)
    await folders.rename(session.access, folder.number, path)


async def subscribe(session: Session, command: Command) -> None:
    path = session.decode_path(_read_name(command))
    await folders.subscribe(session.access, path, command.name == "SUBSCRIBE")


def _read_name(command: Command) -> bytes:
    """The last argument."""
    name = command.space().astring()
    command.end()
    return name


def _require_free(tree: FolderTree, path: Path) -> None:
    if tree.find(path):
        raise No("There is a folder of that name already.", "ALREADYEXISTS")

"""CREATE, DELETE, RENAME, SUBSCRIBE and UNSUBSCRIBE (RFC 9051 sections 6.3.4 to 6.3.8)."""

from mailstore.imap.commands.select import close_selected
from mailstore.imap.state.lookup import NO_SUCH_FOLDER, find_folder, locate
from mailstore.imap.state.session import Session
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.status import No
from mailstore.mail.model.folders import FolderTree, Path
from mailstore.mail.model.values import BUILT_IN, INBOX
from mailstore.service import folders, subscriptions
from mailstore.service.by_uid import folder_reads, folder_writes


async def create(session: Session, command: Command) -> None:
    access, path = await locate(session, _read_name(command))
    _require_free(await folders.tree(access), path)
    await folders.create(access, path)


async def delete(session: Session, command: Command) -> None:
    access, path, folder, tree = await find_folder(session, _read_name(command))
    if folder.number not in BUILT_IN and any(
        each.parent == folder.number for each in tree.folders.values()
    ):
        raise No("Delete or move the folders inside it first.", "HASCHILDREN")
    await folders.delete(access, folder.number, path)
    if session.has_selected(access, folder.number):
        close_selected(session)


async def rename(session: Session, command: Command) -> None:
    old_name, new_name = command.space().astring(), _read_name(command)
    access, _, folder, tree = await find_folder(session, old_name)
    target, path = await locate(session, new_name)
    if target.account.id != access.account.id:
        raise No("A folder cannot move to another account. Move its mail.", "CANNOT")
    if folder.number == INBOX:  # which stays, with the folders inside it, and gives up its mail
        _require_free(tree, path)
        await folders.create(access, path)
        made = (await find_folder(session, new_name)).folder.number
        inbox = await folder_reads.open_folder(access, INBOX)
        await folder_writes.move(access, INBOX, inbox.uids, made)
        return
    if not path or path in tree.folders or tree.find(path) != folder:  # only the case may be new
        _require_free(tree, path)
    await folders.rename(access, folder.number, path)


async def subscribe(session: Session, command: Command) -> None:
    access, path = await locate(session, _read_name(command))
    wanted = command.name == "SUBSCRIBE"
    if not access.share:
        await folders.subscribe(access, path, wanted)
    elif path and (folder := (await folders.tree(access)).find(path)):
        await subscriptions.subscribe(session.access, access.account.id, folder.number, wanted)
    elif path and wanted:
        raise No(NO_SUCH_FOLDER, "NONEXISTENT")


def _read_name(command: Command) -> bytes:
    """The last argument."""
    name = command.space().astring()
    command.end()
    return name


def _require_free(tree: FolderTree, path: Path) -> None:
    if not path or tree.find(path):
        raise No("There is a folder of that name already.", "ALREADYEXISTS")

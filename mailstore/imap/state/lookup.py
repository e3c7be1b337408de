"""From the name that a client gives to the account and the folder that it means."""

from contextlib import suppress
from typing import NamedTuple

from mailstore.imap.state.session import Session
from mailstore.imap.syntax import namespaces
from mailstore.imap.syntax.status import No
from mailstore.mail.model.folders import FolderTree, Path
from mailstore.mail.model.values import Collection
from mailstore.service import folders, mailboxes
from mailstore.service.access import Access

NO_SUCH_FOLDER = "There is no such folder."


class Place(NamedTuple):
    access: Access  # to the account that the name leads into
    path: Path  # there, as the client spelt it; empty for a shared mailbox as a whole


class Found(NamedTuple):
    access: Access
    path: Path
    folder: Collection
    tree: FolderTree


async def locate(session: Session, name: bytes) -> Place:
    """A mailbox that is not shared with the client looks like one that does not exist."""
    owner, path = namespaces.meant(session.decode_path(name))
    if owner is None:
        return Place(session.access, path)
    with suppress(mailboxes.NotShared):
        if owner and (access := await mailboxes.enter(session.access, owner)).share:
            return Place(access, path)
    raise No(NO_SUCH_FOLDER, "NONEXISTENT")


async def find_folder(session: Session, name: bytes, *, if_missing: str = "NONEXISTENT") -> Found:
    access, path = await locate(session, name)
    tree = await folders.tree(access)
    folder = tree.find(path) if path else None
    if folder is None:
        raise No(NO_SUCH_FOLDER, if_missing if path else "NONEXISTENT")
    return Found(access, path, folder, tree)


def shown_path(access: Access, path: Path) -> Path:
    return namespaces.shown(access.account.address if access.share else None, path)

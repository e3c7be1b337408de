"""From the name that a client gives to the folder that it means."""

from typing import NamedTuple

from mailstore.imap.state.session import Session
from mailstore.imap.syntax.status import No
from mailstore.mail.model.folders import FolderTree, Path
from mailstore.mail.model.values import Collection
from mailstore.service import folders


class Found(NamedTuple):
    path: Path  # as the client spelt it
    folder: Collection
    tree: FolderTree


async def find_folder(session: Session, name: bytes, *, if_missing: str = "NONEXISTENT") -> Found:
    path = session.decode_path(name)
    tree = await folders.tree(session.access)
    folder = tree.find(path)
    if folder is None:
        raise No("There is no such folder.", if_missing)
    return Found(path, folder, tree)

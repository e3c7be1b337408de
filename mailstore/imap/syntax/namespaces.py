"""The two namespaces (RFC 2342): one's own folders, and the mailboxes that others share.

A shared folder is shown as `Other Users/support@example.com/INBOX`. A folder of one's own may be
called "Other Users" too. It is shown with an escape sign before it, so that it stays within reach,
and no name can mean a folder in two accounts.
"""

from mailstore.mail.model.folder_names import name_of, path_of
from mailstore.mail.model.folders import Path, same_path

OTHER_USERS = "Other Users"

_ESCAPE = "\N{SYMBOL FOR ESCAPE}"


def shown(owner: str | None, path: Path) -> Path:
    """Where a client sees that path of the owner's. One's own folders have no owner."""
    top, *rest = path
    if owner:
        return (OTHER_USERS, owner, "INBOX" if name_of((top,)) == "INBOX" else top, *rest)
    return (_ESCAPE + top, *rest) if _is_prefix(top.lstrip(_ESCAPE)) else path


def meant(path: Path) -> tuple[str | None, Path]:
    """The reverse of `shown`. The levels above a shared mailbox's folders have an empty path."""
    top, *rest = path
    if _is_prefix(top):
        return rest[0] if rest else "", path_of(name_of(path[2:])) if path[2:] else ()
    return None, (top[1:], *rest) if _is_prefix(top.lstrip(_ESCAPE)) else path


def _is_prefix(name: str) -> bool:
    return same_path((name,), (OTHER_USERS,))

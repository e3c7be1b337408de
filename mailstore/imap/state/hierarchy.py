"""All the names that a client can list: its own folders, and then each shared mailbox's."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from mailstore.imap.state.lookup import shown_path
from mailstore.imap.state.session import Session
from mailstore.imap.syntax.namespaces import OTHER_USERS
from mailstore.imap.syntax.patterns import Patterns
from mailstore.mail.model.folder_names import SEPARATOR, name_of
from mailstore.mail.model.folders import FolderTree, Path
from mailstore.mail.model.values import Collection, Head
from mailstore.service import folders, mailboxes, subscriptions
from mailstore.service.access import Access


class Listed(NamedTuple):
    access: Access
    folder: Collection
    head: Head
    has_children: bool

    @property
    def use(self) -> int | None:
        """Only one's own folders have a special use, or apps would file one's mail in another's."""
        return None if self.access.share else self.folder.number


@dataclass(slots=True)
class Hierarchy:
    """By the paths that the client sees. None is a level that only holds other names."""

    names: dict[Path, Listed | None]  # each after its parent
    subscribed: set[Path] = field(default_factory=set)


async def load(session: Session, patterns: Patterns, *, by_subscription: bool) -> Hierarchy:
    """It leaves unread the shared mailboxes that make no difference to these patterns."""
    access = session.access
    own = dict(folders_of(access, await folders.tree(access)))
    found = Hierarchy({**own}, {path for path, each in own.items() if each.folder.subscribed})
    if by_subscription:
        strays = {shown_path(access, path) for path in await folders.stray_subscriptions(access)}
        # An import or REST may since have made the folder, and then its own subscription counts.
        found.subscribed |= strays - own.keys()
    if patterns.may_begin_with(OTHER_USERS):
        await _add_shared(found, access, patterns, by_subscription)
    return found


def folders_of(access: Access, tree: FolderTree) -> Iterator[tuple[Path, Listed]]:
    parents = {folder.parent for folder in tree.folders.values()}
    for path, folder in tree.folders.items():
        yield shown_path(access, path), Listed(access, folder, tree.head, folder.number in parents)


async def _add_shared(
    found: Hierarchy, own: Access, patterns: Patterns, by_subscription: bool
) -> None:
    shared = await mailboxes.shared_with(own)
    unsubscribed = await subscriptions.unsubscribed(own) if shared else set()
    for mailbox in shared:
        top, inside = (OTHER_USERS, mailbox.account.address), {}
        with suppress(mailboxes.NotShared):  # since it was listed
            if by_subscription or patterns.may_begin_with(name_of(top) + SEPARATOR):
                access = await mailboxes.enter(own, mailbox.account.id)
                inside = dict(folders_of(access, await folders.tree(access)))
            found.names |= {top[:1]: None, top: None, **inside}
            found.subscribed |= {
                path
                for path, each in inside.items()
                if (mailbox.account.id, each.folder.number) not in unsubscribed
            }

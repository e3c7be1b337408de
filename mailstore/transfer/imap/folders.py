"""The folders that an account has on another server, and what each is called here."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mailstore.mail.model import folder_names
from mailstore.mime.utf7 import decode_utf7
from mailstore.transfer.formats import names
from mailstore.transfer.found import Choice, NamePath
from mailstore.transfer.imap.client import Client, Refused
from mailstore.transfer.imap.responses import Value, atoms

# RFC 6154.
_SPECIAL_USES = {
    b"\\sent": names.SENT,
    b"\\drafts": names.DRAFTS,
    b"\\archive": names.ARCHIVE,
    b"\\junk": names.SPAM,
    b"\\trash": names.TRASH,
}
_HOLDS_NO_MAIL = {b"\\noselect", b"\\nonexistent"}
_VIEWS = {b"\\all", b"\\flagged", b"\\important"}


@dataclass(frozen=True, slots=True)
class Folder:
    name: bytes  # as the server spells it
    path: NamePath
    attributes: frozenset[bytes]  # in lower case
    is_subscribed: bool

    @property
    def holds_mail(self) -> bool:
        return self.attributes.isdisjoint(_HOLDS_NO_MAIL)

    @property
    def is_view(self) -> bool:
        """Whether it only shows mail that is in other folders."""
        return not self.attributes.isdisjoint(_VIEWS)

    @property
    def special_use(self) -> str | None:
        return next((use for word, use in _SPECIAL_USES.items() if word in self.attributes), None)


def own_folders(client: Client) -> list[Folder]:
    """Not those of other users, or those that all share. The inbox comes first."""
    own, foreign = _namespaces(client)
    try:
        subscribed = {name for name, _, _ in _listed(client, b'LSUB "" "*"')}
    except Refused:  # as by a server that keeps no subscriptions
        subscribed = set()
    # Some servers tell special uses only if asked, and the others cannot be asked.
    can_ask = {b"SPECIAL-USE", b"LIST-EXTENDED"} <= client.capabilities
    command = b'LIST "" "*"' + b" RETURN (SPECIAL-USE)" * can_ask
    found = {b"INBOX": Folder(b"INBOX", (names.INBOX,), frozenset(), True)}
    for name, separator, attributes in sorted(_listed(client, command)):
        is_own = _longest(own, name + separator) >= _longest(foreign, name + separator)
        if is_own and name.upper() != b"INBOX":
            inner = name.removeprefix(own[0])
            parts = inner.split(separator) if separator else [inner]
            if path := tuple(filter(str.strip, map(decode_name, parts))):
                # Where nothing is subscribed to, no app of the owner's goes by subscriptions.
                is_subscribed = name in subscribed or not subscribed
                found[name] = Folder(name, _inbox_up(path), attributes, is_subscribed)
    return list(found.values())


def decode_name(name: bytes) -> str:
    return unicodedata.normalize("NFC", decode_utf7(name.decode(errors="replace")))


def named_here(folders: Sequence[Folder]) -> tuple[list[Folder], list[Choice]]:
    """Gives each built-in folder to the one that fits it best, and keeps all paths apart."""
    rivals: dict[str, list[Folder]] = {}
    for folder in folders:
        if built_in := _fits(folder):
            rivals.setdefault(built_in, []).append(folder)
    choices, tops = [], {}
    for built_in, fitting in rivals.items():
        best, *others = sorted(fitting, key=lambda folder: _rank(folder, built_in))
        tops[best.path] = built_in
        if best.path != (built_in,):
            choices.append(Choice(best.path, built_in))
        choices += [Choice(other.path, built_in, best.path) for other in others]

    taken: dict[NamePath, NamePath] = {}  # by the path on the server

    def here(path: NamePath) -> NamePath:
        if path in tops:
            return (tops[path],)
        if path not in taken:
            taken[path] = _free((*(here(path[:-1]) if path[1:] else ()), path[-1]), used)
        return taken[path]

    used: set[NamePath] = {(names.fold(built_in),) for built_in in tops.values()}
    renamed, seen = [], set()
    for folder in folders:
        # `INBOX` and `INBOX.Inbox` have one path, once the prefix is gone.
        path = _free(folder.path, used) if folder.path in seen else here(folder.path)
        seen.add(folder.path)
        renamed.append(replace(folder, path=path))
    return renamed, choices


def _inbox_up(path: NamePath) -> NamePath:
    return (names.INBOX, *path[1:]) if path[1:] and path[0].upper() == "INBOX" else path


def _free(path: NamePath, used: set[NamePath]) -> NamePath:
    """A mailbox would take `Work` and `work` for one folder, so the second gets a number."""
    free, copies = path, 1
    while (key := tuple(names.fold(name).strip() for name in free)) in used:
        copies += 1
        free = (*path[:-1], f"{path[-1]} ({copies})")
    used.add(key)
    return free


def _fits(folder: Folder) -> str | None:
    if folder.name == b"INBOX":
        return names.INBOX
    path = folder.path
    is_at_top = len(path) == 1 or (len(path) == 2 and path[0] == names.INBOX)
    by_name = folder_names.built_in(path[-1]) if is_at_top else None
    if by_name and _has_its_name(folder, by_name):
        return None if by_name == names.INBOX else by_name
    if not folder.holds_mail:
        return None
    return folder.special_use or (None if by_name == names.INBOX else by_name)


def _rank(folder: Folder, built_in: str) -> tuple[bool, bool, tuple[object, ...], NamePath]:
    """One with the built-in folder's very name could not stand beside it, and so comes first."""
    by_name = (
        names.rank(folder.path) if folder_names.built_in(folder.path[-1]) else (True, True, True)
    )
    return not _has_its_name(folder, built_in), not folder.special_use, by_name, folder.path


def _has_its_name(folder: Folder, built_in: str) -> bool:
    return [names.fold(name).strip() for name in folder.path] == [names.fold(built_in)]


def _namespaces(client: Client) -> tuple[list[bytes], list[bytes]]:
    """The prefixes of the account's own folders, and those of other people's (RFC 2342)."""
    answers = client.data(b"NAMESPACE") if b"NAMESPACE" in client.capabilities else []
    if not answers or len(answers[0]) < 3:
        return [b""], []
    own, others, shared = map(_prefixes, answers[0][:3])
    return own or [b""], others + shared


def _longest(prefixes: Sequence[bytes], name: bytes) -> int:
    """The longest prefix decides: Cyrus has `INBOX.` for one's own, and none for what is shared."""
    return max((len(prefix) for prefix in prefixes if name.startswith(prefix)), default=-1)


def _prefixes(namespaces: Value) -> list[bytes]:
    return [next(atoms(each), b"") for each in namespaces] if isinstance(namespaces, list) else []


def _listed(client: Client, command: bytes) -> Iterator[tuple[bytes, bytes, frozenset[bytes]]]:
    for line in client.data(command):
        match line:
            case [list() as attributes, bytes() as separator, bytes() as name, *_]:
                separator = b"" if separator.upper() == b"NIL" else separator
                yield name, separator, frozenset(map(bytes.lower, atoms(attributes)))

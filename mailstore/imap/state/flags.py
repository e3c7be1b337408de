"""Flags by name. A star is `\\Flagged`, and a tag is a keyword."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from mailstore.accounts.model import Scope
from mailstore.imap.state.selected import Selected
from mailstore.imap.state.session import Session
from mailstore.imap.syntax.status import Bad, Ok
from mailstore.mail.model.uids import Flags, UidIndex
from mailstore.service import folders
from mailstore.service.access import Access

_FIELDS = {
    r"\Answered": "answered",
    r"\Flagged": "starred",
    r"\Deleted": "deleted",
    r"\Seen": "seen",
    r"\Draft": "draft",
}


class NamedFlags(NamedTuple):
    """As a client gives them, before its keywords have been looked up."""

    system: Flags
    keywords: list[str]

    @classmethod
    def of(cls, names: Iterable[str]) -> "NamedFlags":
        fields, keywords = {}, []
        for name in names:
            if not name.startswith("\\"):
                keywords.append(name)
            elif field := _FIELDS.get(name.title()):
                fields[field] = True
            elif name.title() != r"\Recent":  # which some apps copy from another server
                raise Bad(f"There is no flag {name}.")
        return cls(replace(Flags(), **fields), keywords)

    def numbered(self, numbers: Mapping[str, int]) -> Flags:
        found = {numbers[keyword] for keyword in self.keywords if keyword in numbers}
        return replace(self.system, keywords=tuple(sorted(found)))


async def ensure_keywords(access: Access, keywords: list[str]) -> dict[str, int]:
    return await folders.ensure_keywords(access, keywords) if keywords else {}


async def find_keywords(access: Access, keywords: list[str]) -> dict[str, int]:
    """The collection of each of them that exists, in whichever case it is given."""
    if not keywords:
        return {}
    tree = await folders.tree(access)
    numbers = {keyword.lower(): number for number, keyword in tree.keywords.items()}
    return {each: numbers[each.lower()] for each in keywords if each.lower() in numbers}


async def learn_keywords(session: Session, entries: UidIndex) -> None:
    """Goes before any `flag_list` of these entries. It tells the client of new keywords."""
    selected = session.selected
    used = {number for flags in entries.palette for number in flags.keywords}
    if not used <= selected.keywords.keys():
        tree = await folders.tree(selected.access)
        selected.keywords = dict.fromkeys(used, "") | selected.keywords | tree.keywords
        announce(session)


def flag_list(selected: Selected, flags: Flags, *, recent: bool) -> bytes:
    names = [name for name, field in _FIELDS.items() if getattr(flags, field)]
    if recent:
        names.append(r"\Recent")
    names += filter(None, map(selected.keywords.get, flags.keywords))
    return f"({' '.join(names)})".encode()


def announce(session: Session) -> None:
    """The flags that the folder's messages may have, and those that the client may set."""
    selected = session.selected
    names = [*_FIELDS, *dict.fromkeys(filter(None, selected.keywords.values()))]
    session.wire.untagged(f"FLAGS ({' '.join(names)})".encode())
    if not selected.access.may(Scope.DESTROY):
        names.remove(r"\Deleted")
    permanent = "" if selected.read_only else " ".join([*names, r"\*"])
    session.wire.untagged(Ok("These can be set.", f"PERMANENTFLAGS ({permanent})"))


async def send(session: Session, entries: UidIndex, *, with_flags: bool = True) -> None:
    """A FETCH response for each of these messages, which the client did not ask for by FETCH."""
    await learn_keywords(session, entries)
    await session.wire.untagged_all(_responses(session, entries, with_flags))


def _responses(session: Session, entries: UidIndex, with_flags: bool) -> Iterator[bytes]:
    selected = session.selected
    for uid, _, modseq, flags in entries:
        items = b"UID %d" % uid
        if with_flags:
            items += b" FLAGS %b" % flag_list(selected, flags, recent=uid in selected.recent)
        if session.condstore:
            items += b" MODSEQ (%d)" % modseq
        yield b"%d FETCH (%b)" % (selected.sequence_number(uid), items)

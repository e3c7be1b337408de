"""Looking up an account's folders and tags, by number and by name."""

import unicodedata
from collections.abc import Iterable
from hashlib import blake2b

from mailstore.engines.port import Key
from mailstore.errors import InvalidRequest
from mailstore.mail.model.ids import missing
from mailstore.mail.model.values import BUILT_IN, NO_PARENT, Collection, Kind
from mailstore.mail.storage import rows
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.schema.tables.mail import COLLECTION_NAMES, COLLECTIONS


async def all_collections(snapshot: Snapshot) -> list[Collection]:
    """The built-in collections, and then the others in the order in which they were made."""
    found = await snapshot.engine.slice(COLLECTIONS, snapshot.account, level=snapshot.level)
    stored = {collection.number: collection for collection in map(rows.collection_of, found)}
    return [collection for collection in (BUILT_IN | stored).values() if not collection.deleted]


async def find_named(
    snapshot: Snapshot, kind: Kind, name: str, parent: int = NO_PARENT
) -> int | None:
    key = name_key(kind, name, parent)
    if key in _BUILT_IN_NAMES:
        return _BUILT_IN_NAMES[key]
    row = await snapshot.row(COLLECTION_NAMES, key)
    return row[-1] if row else None


async def require_kind(snapshot: Snapshot, kind: Kind, numbers: Iterable[int]) -> None:
    wanted = list(numbers)
    own = [number for number in wanted if number not in BUILT_IN]
    found = BUILT_IN | await snapshot.collections(own) if own else BUILT_IN
    for number in wanted:
        if number not in found or found[number].deleted:
            raise missing(kind, snapshot.ids.collection(number))
        if found[number].kind is not kind:
            raise InvalidRequest(f"That is a {found[number].kind}, and not a {kind}.")


def folded(name: str) -> str:
    """What two names share if they differ only in case (Unicode's canonical caseless match)."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


def name_key(kind: Kind, name: str, parent: int) -> Key:
    text = f"{kind} {folded(name).strip()}".encode(errors="replace")
    return (parent, blake2b(text, digest_size=16).digest())


_BUILT_IN_NAMES = {name_key(c.kind, c.name, NO_PARENT): c.number for c in BUILT_IN.values()}

"""Looking up an account's folders and tags, by number and by name."""

from collections.abc import Iterable
from hashlib import blake2b

from mailstore.engines.port import Key
from mailstore.errors import InvalidRequest
from mailstore.mail.model.folders import folded
from mailstore.mail.model.ids import missing
from mailstore.mail.model.values import BUILT_IN, NO_PARENT, Collection, Kind
from mailstore.mail.storage import rows
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.schema.tables.mail import COLLECTION_NAMES, COLLECTIONS

KEYWORDS = -1  # in place of a parent, in the rows of `collection_names` that are of keywords


async def all_collections(snapshot: Snapshot) -> list[Collection]:
    """The built-in collections, and then the folders and tags in the order of their making."""
    return [each for each in await all_with_keywords(snapshot) if each.kind is not Kind.KEYWORD]


async def all_with_keywords(snapshot: Snapshot) -> list[Collection]:
    found = await snapshot.engine.slice(COLLECTIONS, snapshot.account, level=snapshot.level)
    stored = {collection.number: collection for collection in map(rows.collection_of, found)}
    return [collection for collection in (BUILT_IN | stored).values() if not collection.deleted]


async def find_keyword(snapshot: Snapshot, keyword: str) -> int | None:
    """The tag or the plain keyword that mail apps know by that name."""
    row = await snapshot.row(COLLECTION_NAMES, keyword_key(keyword))
    return row[-1] if row else None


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


def name_key(kind: Kind, name: str, parent: int) -> Key:
    text = f"{kind} {folded(name).strip()}".encode(errors="replace")
    return (parent, blake2b(text, digest_size=16).digest())


def keyword_key(keyword: str) -> Key:
    return name_key(Kind.KEYWORD, keyword, KEYWORDS)


def name_keys(collection: Collection) -> list[Key]:
    """The rows of `collection_names` that lead to a collection that is not deleted."""
    if collection.number in BUILT_IN:
        return [name_key(Kind.FOLDER, collection.keyword, NO_PARENT)] if collection.keyword else []
    keys = [keyword_key(collection.keyword)] if collection.keyword else []
    if collection.kind is not Kind.KEYWORD:
        keys.append(name_key(collection.kind, collection.name, collection.parent))
    return keys


_BUILT_IN_NAMES = {name_key(c.kind, c.name, NO_PARENT): c.number for c in BUILT_IN.values()}

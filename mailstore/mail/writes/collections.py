"""Folders and tags, as operations on a plan. Messages name them by number, never by name."""

import unicodedata
from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from mailstore.engines.port import DeleteRange
from mailstore.errors import Conflict, InvalidRequest, TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model import keywords
from mailstore.mail.model.destroyed import DeletedFolder
from mailstore.mail.model.orders import Order, view_of
from mailstore.mail.model.rulers import Ruler
from mailstore.mail.model.values import (
    BUILT_IN,
    MAX_COLLECTIONS,
    NO_PARENT,
    TIMED,
    Collection,
    Kind,
)
from mailstore.mail.storage import destroyed, rows
from mailstore.mail.storage.bitmaps import load_set
from mailstore.mail.storage.catalog import (
    all_collections,
    find_keyword,
    find_named,
    name_key,
    name_keys,
    require_kind,
)
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.schema.tables.mail import COLLECTION_INDEX, COLLECTION_NAMES, RULERS
from mailstore.schema.tables.undelete import DELETED_FOLDERS

MAX_NAME = 255


class NameTaken(Conflict):
    def __init__(self, kind: Kind, name: str, holder: int) -> None:
        super().__init__(f"There is already a {kind} named {name!r} there.")
        self.holder = holder


class HasChildren(Conflict):
    def __init__(self, kind: Kind) -> None:
        super().__init__(f"That {kind} has others inside it. Delete or move those first.")


async def create(
    plan: Plan, kind: Kind, name: str, parent: int = NO_PARENT, *, keyword: str = ""
) -> Collection:
    """A tag gets a keyword after its name, unless it is given a free one."""
    _require_room(plan)
    head = plan.head
    collection = Collection(head.next_collection, kind, name, parent, keyword=keyword)
    if kind is Kind.FOLDER:
        collection = replace(collection, uid_validity=new_uid_validity(plan))
    elif not keyword:
        _check_name(name)
        collection = replace(collection, keyword=await free_keyword(plan, collection))
    await place(plan, collection)
    plan.head = replace(
        plan.head, next_collection=head.next_collection + 1, collections=head.collections + 1
    )
    return collection


async def ensure_keyword(plan: Plan, keyword: str) -> int:
    """The tag or the plain keyword that mail apps know by that name, made if it is missing."""
    if not keywords.is_keyword(keyword):
        raise InvalidRequest(f"A keyword has at most {keywords.MAX_KEYWORD} ASCII characters.")
    if found := await find_keyword(plan, keyword):
        return found
    if not keywords.is_tag(keyword):
        return (await create(plan, Kind.KEYWORD, keyword, keyword=keyword)).number
    name = keywords.tag_name_for(keyword)
    if await find_named(plan, Kind.TAG, name):  # which has another keyword
        name = f"{name[: MAX_NAME - 16]} ({plan.head.next_collection})"
    return (await create(plan, Kind.TAG, name, keyword=keyword)).number


async def free_keyword(plan: Plan, tag: Collection) -> str:
    if (fixed := keywords.fixed_keyword_for(tag.name)) and not await find_keyword(plan, fixed):
        return fixed
    keyword = stem = keywords.keyword_for(tag.name)
    suffixes = count(2)
    while await find_keyword(plan, keyword):
        keyword = f"{stem}_{next(suffixes)}"
    return keyword


def new_uid_validity(plan: Plan) -> int:
    """Higher than any that the account has had, and than those of an earlier one at its address."""
    validity = max(plan.now, plan.head.last_uid_validity + 1)
    plan.head = replace(plan.head, last_uid_validity=validity)
    return validity


async def renew_uid_validity(plan: Plan, number: int) -> None:
    """Makes every mail app forget the UIDs that it knows of a folder."""
    folder = (await plan.collections([number])).get(number)
    if folder and folder.uid_validity <= plan.base.last_uid_validity:  # once is enough for a commit
        plan.set_collection(number, replace(folder, uid_validity=new_uid_validity(plan)))


async def ensure(plan: Plan, kind: Kind, path: Sequence[str], parent: int = NO_PARENT) -> int:
    """The collection at the end of a path of names, made if it is missing."""
    for name in path:
        found = await find_named(plan, kind, name, parent)
        parent = found or (await create(plan, kind, name, parent)).number
    return parent


async def update(plan: Plan, number: int, *, name: str | None, parent: int | None) -> Collection:
    """Renames or re-parents. A bulk operation."""
    old = await plan.collection(number)
    new = replace(
        old,
        name=old.name if name is None else name,
        parent=old.parent if parent is None else parent,
    )
    if new == old:
        return old
    if number in BUILT_IN:
        raise Conflict(f"{old.name} is built in, and keeps its name and place.")
    if new.parent not in (old.parent, NO_PARENT):
        parents = {
            collection.number: collection.parent for collection in await all_collections(plan)
        }
        ancestor = new.parent
        while ancestor not in (NO_PARENT, number):
            ancestor = parents.get(ancestor, NO_PARENT)
        if ancestor == number:
            raise Conflict(f"A {old.kind} cannot be put inside itself.")
    plan.delete(COLLECTION_NAMES, name_key(old.kind, old.name, old.parent))
    await place(plan, new)
    return new


async def retire(plan: Plan, number: int) -> Collection:
    """Deletes a collection as far as its owner can tell. A bulk operation.

    It takes no more mail, and stays until it has been emptied and can be erased.
    """
    collection = await require_deletable(plan, number)
    for key in name_keys(collection):
        plan.delete(COLLECTION_NAMES, key)
    plan.set_collection(number, replace(collection, deleted=True))
    plan.head = replace(plan.head, collections=plan.head.collections - 1)
    if collection.kind is Kind.FOLDER and plan.store.worker.undelete_days:
        await _note_deleted(plan, collection)
    return collection


async def require_deletable(plan: Plan, number: int) -> Collection:
    collection = await plan.collection(number)
    if number in BUILT_IN:
        raise Conflict(f"{collection.name} is built in, and cannot be deleted.")
    if await plan.engine.slice(
        COLLECTION_NAMES, plan.account, (number,), limit=1, level=plan.level
    ):
        raise HasChildren(collection.kind)
    timed = await load_set(plan, TIMED) if collection.kind is Kind.FOLDER else None
    if timed and timed & await load_set(plan, number):
        raise Conflict("That folder holds snoozed or scheduled mail. Cancel or move that first.")
    return collection


async def _note_deleted(plan: Plan, folder: Collection) -> None:
    """One that came back without all of its mail still answers for that of its first deletion."""
    first = await destroyed.deleted_folder(plan, folder.number)
    seq = first.seq if first and not first.is_back else plan.seq
    total, name, parent = folder.counts.total, folder.name, folder.parent
    deleted = DeletedFolder(folder.number, name, parent, seq, plan.now, total, folder.uid_next)
    plan.put(DELETED_FOLDERS, (folder.number, rows.pack(deleted)))


async def revive(plan: Plan, deleted: DeletedFolder, parent: int) -> int:
    """Makes a deleted folder again, under its old number. It may not have been emptied yet."""
    _require_room(plan)
    number = deleted.number
    blank = Collection(number, Kind.FOLDER, deleted.name, uid_next=deleted.uid_next)
    old = (await plan.collections([number])).get(number, blank)
    validity = new_uid_validity(plan)
    await place(plan, replace(old, deleted=False, parent=parent, uid_validity=validity))
    plan.head = replace(plan.head, collections=plan.head.collections + 1)
    return number


async def stands(snapshot: Snapshot, number: int) -> bool:
    found = (await snapshot.collections([number])).get(number)
    return found is not None and not found.deleted


def _require_room(plan: Plan) -> None:
    if plan.head.collections >= MAX_COLLECTIONS:
        raise TooLarge(f"An account may have at most {MAX_COLLECTIONS:,} folders and tags.")


async def erase(plan: Plan, number: int) -> None:
    """Removes what is left of a retired collection, once no message names it. A bulk operation.

    It may have been revived meanwhile, and even filled and retired again.
    """
    found = (await plan.collections([number])).get(number)
    if found is None or not found.deleted or await load_set(plan, number):
        return
    plan.set_collection(number, None)
    views = [view_of(number, order) for order in Order]
    for table in (COLLECTION_INDEX, RULERS):
        plan.write(DeleteRange(table, (), views[0], views[-1] + 1))
    for view in views:
        plan.set_ruler(view, Ruler())


async def place(plan: Plan, collection: Collection) -> None:
    """Stores a collection under its name, if that is a good one and free."""
    kind, name, parent = collection.kind, collection.name, collection.parent
    _check_name(name)
    await require_kind(plan, kind, [] if parent == NO_PARENT else [parent])
    if holder := await find_named(plan, kind, name, parent):
        raise NameTaken(kind, name, holder)
    for key in name_keys(collection):
        plan.put(COLLECTION_NAMES, (*key, collection.number))
    plan.set_collection(collection.number, collection)


def _check_name(name: str) -> None:
    if len(name) > MAX_NAME:
        raise InvalidRequest(f"A name may have at most {MAX_NAME} characters.")
    if not name.strip() or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise InvalidRequest("A name cannot be blank, or hold control characters.")

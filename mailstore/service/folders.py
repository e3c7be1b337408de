"""Folders by their paths, with keywords and subscriptions, as mail apps ask for them."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec import msgpack
from msgspec.structs import replace

from mailstore.accounts.model import Scope
from mailstore.errors import Conflict, InvalidRequest, MailstoreError, TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.folders import FolderTree, Path, same_path, tree_of
from mailstore.mail.model.revisions import TooManyTags
from mailstore.mail.model.values import MAX_COLLECTIONS, MAX_TAGS, NO_PARENT, Kind
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import catalog
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import collections
from mailstore.schema.tables.mail import SUBSCRIPTIONS
from mailstore.service.access import Access
from mailstore.service.bulk import emptying
from mailstore.service.operations import reading, writing

MAX_DEPTH = 50
_MAX_PATH_BYTES = 4096


@reading(Scope.READ, shared=True)
async def tree(access: Access, store: AccountStore) -> FolderTree:
    every, head = await read(store, catalog.all_with_keywords)
    return tree_of(every, head)


@reading(Scope.READ)
async def stray_subscriptions(access: Access, store: AccountStore) -> list[Path]:
    """The paths that are subscribed to, though no folder is there (RFC 9051 section 6.3.7)."""
    paths, _ = await read(store, _stray_subscriptions)
    return paths


@writing(Scope.MODIFY, shared=True)
async def create(access: Access, store: AccountStore, path: Path) -> None:
    """Makes the folders above it too. The app that asks subscribes to it, if it wants to.

    A delegate's app cannot do that for the owner, who would then miss the mail that is filed there.
    """
    subscribed = access.share is not None

    async def operation(plan: Plan) -> None:
        *_, parent = await _ensure_parents(plan, path, subscribed)
        await _create(plan, path, parent, subscribed)

    await commit(store, operation, bulk=True)


@writing(Scope.MODIFY, shared=True)
async def rename(access: Access, store: AccountStore, number: int, path: Path) -> None:
    async def operation(plan: Plan) -> None:
        parents = await _ensure_parents(plan, path, subscribed=access.share is not None)
        if number in parents:
            raise Conflict("A folder cannot be put inside itself.")
        old = await plan.collection(number)
        if await collections.update(plan, number, name=path[-1], parent=parents[-1]) == old:
            raise Conflict("That folder has that name already.")
        if await _forget_subscription(plan, path):
            plan.set_collection(number, replace(await plan.collection(number), subscribed=True))

    await commit(store, operation, bulk=True)


@writing(Scope.MODIFY, shared=True)
async def delete(access: Access, store: AccountStore, number: int, path: Path) -> None:
    """Its mail goes to trash. A subscription to it stays until the app that deleted it ends it.

    Thunderbird moves a folder into the trash to delete it, and deletes it from there to empty the
    trash. So the mail of a folder that is in the trash already is destroyed.
    """
    folder, _ = await read(store, lambda snapshot: snapshot.collection(number))
    if access.may(Scope.DESTROY):
        await emptying.destroy_mail(store, number, only_in_trash=True)
    await emptying.delete_collection(store, access.service.runner, number, None)
    if folder.subscribed and not access.share:
        with suppress(MailstoreError):  # the folder is gone all the same
            await commit(store, lambda plan: _subscribe(plan, path, True), bulk=True)


@writing(Scope.MODIFY)
async def subscribe(access: Access, store: AccountStore, path: Path, wanted: bool) -> None:
    await commit(store, lambda plan: _subscribe(plan, path, wanted), bulk=True)


@writing(shared=True)
async def ensure_keywords(
    access: Access, store: AccountStore, keywords: Iterable[str]
) -> dict[str, int]:
    """The collection of each keyword. One that is new becomes a tag, or else a plain keyword."""
    access.require(Scope.INSERT if access.may(Scope.INSERT) else Scope.MODIFY)
    wanted = list(dict.fromkeys(keywords))
    if len(wanted) > 2 * MAX_TAGS:
        raise TooManyTags

    async def operation(plan: Plan) -> dict[str, int]:
        return {keyword: await collections.ensure_keyword(plan, keyword) for keyword in wanted}

    numbers, _ = await commit(store, operation)
    return numbers


def _check_path(path: Path) -> None:
    if not 0 < len(path) <= MAX_DEPTH:
        raise InvalidRequest(f"Folders may be {MAX_DEPTH} deep.")
    if not all(name.strip() for name in path):
        raise InvalidRequest("A folder's name cannot be blank.")


async def _ensure_parents(plan: Plan, path: Path, subscribed: bool) -> list[int]:
    """The folders above the end of `path`, after `NO_PARENT`."""
    _check_path(path)
    parents = [NO_PARENT]
    for depth, name in enumerate(path[:-1], 1):
        found = await catalog.find_named(plan, Kind.FOLDER, name, parents[-1])
        parents.append(found or await _create(plan, path[:depth], parents[-1], subscribed))
    return parents


async def _create(plan: Plan, path: Path, parent: int, subscribed: bool) -> int:
    folder = await collections.create(plan, Kind.FOLDER, path[-1], parent)
    subscribed |= await _forget_subscription(plan, path)
    plan.set_collection(folder.number, replace(folder, subscribed=subscribed))
    return folder.number


async def _subscribe(plan: Plan, path: Path, wanted: bool) -> None:
    await _forget_subscription(plan, path)
    if found := tree_of(await catalog.all_collections(plan), plan.head).find(path):
        folder = await plan.collection(found.number)
        plan.set_collection(folder.number, replace(folder, subscribed=wanted))
    elif wanted:
        _check_path(path)
        key = msgpack.encode(path)
        if len(key) > _MAX_PATH_BYTES or len(await _stray_subscriptions(plan)) >= MAX_COLLECTIONS:
            raise TooLarge("There is no room for a subscription to that missing folder.")
        plan.put(SUBSCRIPTIONS, (key, True))


async def _forget_subscription(plan: Plan, path: Path) -> bool:
    """Whether there was a stray one."""
    strays = [each for each in await _stray_subscriptions(plan) if same_path(each, path)]
    for key in await plan.rows(SUBSCRIPTIONS, [(msgpack.encode(each),) for each in strays]):
        plan.delete(SUBSCRIPTIONS, key)
    return bool(strays)


async def _stray_subscriptions(snapshot: Snapshot) -> list[Path]:
    found = await snapshot.engine.slice(SUBSCRIPTIONS, snapshot.account, level=snapshot.level)
    return [msgpack.decode(path, type=tuple[str, ...]) for path, present in found if present]

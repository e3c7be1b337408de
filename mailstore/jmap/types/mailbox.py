"""The type Mailbox (RFC 8621 section 2), which is a folder."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated

import msgspec

from mailstore.accounts.model import Scope
from mailstore.errors import Conflict, NotFound, StateTooOld
from mailstore.jmap.call import Call
from mailstore.jmap.errors import Json, SetError, invalid_properties, not_found
from mailstore.jmap.standard import getting, querying
from mailstore.jmap.standard.changes import Changes, Since, from_log
from mailstore.jmap.standard.patches import changes_in
from mailstore.jmap.standard.querying import Conditions, Query, QueryChanges, Selection
from mailstore.jmap.standard.setting import Logged, Outcome, Set
from mailstore.jmap.values import Shape, arguments_as, properties_as
from mailstore.mail.model import values
from mailstore.mail.model.values import BUILT_IN, NO_PARENT, Collection
from mailstore.service import folders, subscriptions
from mailstore.service.mirroring import filing
from mailstore.service.mirroring.history import Kind, Step

_ROLES = {
    values.INBOX: "inbox",
    values.SENT: "sent",
    values.DRAFTS: "drafts",
    values.ARCHIVE: "archive",
    values.SPAM: "junk",
    values.TRASH: "trash",
}
_COUNTS = ("totalEmails", "unreadEmails", "totalThreads", "unreadThreads")
_SETTABLE = ("name", "parentId", "sortOrder", "isSubscribed")
_PROPERTIES = ("id", *_SETTABLE, "role", *_COUNTS, "myRights")
_CONDITIONS: Conditions = {
    "parentId": (str | None, lambda it, id: it["parentId"] == id),
    "name": (str, querying.name_holds),
    "role": (str | None, lambda it, role: it["role"] == role),
    "hasAnyRole": (bool, lambda it, has: (it["role"] is not None) == has),
    "isSubscribed": (bool, lambda it, is_it: it["isSubscribed"] == is_it),
}


class _Settings(Shape):
    name: Annotated[str, msgspec.Meta(min_length=1)]
    parent_id: str | None = None
    role: None = None
    sort_order: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] | None = None
    is_subscribed: bool | None = None


class _Set(Set):
    on_destroy_remove_emails: bool = False


class _AsTree(msgspec.Struct, rename="camel"):
    sort_as_tree: bool = False
    filter_as_tree: bool = False


async def get(call: Call, arguments: Json) -> Json:
    get = arguments_as(getting.Get, arguments)
    return getting.from_all(call, get, _PROPERTIES, *await _load(call))


async def changes(call: Call, arguments: Json) -> Json:
    found = await _changes(call, arguments_as(Since, arguments))
    return found.json | {"updatedProperties": list(_COUNTS) if found.only_counts else None}


async def query(call: Call, arguments: Json) -> Json:
    tree = _take_tree_options(arguments)
    query, (every, state) = arguments_as(Query, arguments), await _load(call)
    return query.page_of(call, _selected(query, tree, every), state)


async def query_changes(call: Call, arguments: Json) -> Json:
    tree = _take_tree_options(arguments)
    query, (every, state) = arguments_as(QueryChanges, arguments), await _load(call)
    found = await _changes(call, Since(since_state=query.since_query_state))
    if found.new_state != state:
        raise StateTooOld("Too much has changed since that state. Ask for the results afresh.")
    moved = [] if found.only_counts else found.updated
    if moved and tree != _AsTree():  # a folder takes those inside it along
        moved = [id for id in every if id not in found.created]
    ids = _selected(query, tree, every)
    return query.among(ids, found.created, moved + found.destroyed, state)


async def set_(call: Call, arguments: Json) -> Json:
    given = arguments_as(_Set, arguments)
    logged = await Logged.begin(call, Kind.FOLDERS, given.if_in_state)
    outcome = logged.outcome
    await outcome.create_each(_parents_first(given.create or {}), partial(_create, outcome))
    every, _ = await _load(call) if given.update or given.destroy else ({}, "")
    await outcome.update_each(given.updates(call), partial(_update, outcome, every))
    places = {id: place for place, id in enumerate(every)}
    children_first = sorted(given.destroys(call), key=lambda id: -places.get(id, 0))
    destroy = partial(_destroy, outcome, every, given.on_destroy_remove_emails)
    await outcome.destroy_each(children_first, destroy)
    return await logged.states(_id_in(call)) | outcome.response()


async def _load(call: Call) -> tuple[dict[str, Json], str]:
    """Each after its parent."""
    access, tree = call.access, await folders.tree(call.access)
    hidden = await subscriptions.unsubscribed(call.batch.own) if access.share else None
    every = {}
    for folder in tree.folders.values():
        every[access.ids.collection(folder.number)] = mailbox = _describe(call, folder)
        if hidden is not None:
            mailbox["isSubscribed"] = (access.account.id, folder.number) not in hidden
    return every, str(tree.head.state)


def _describe(call: Call, folder: Collection) -> Json:
    id_of, may = call.access.ids.collection, call.access.may
    may_file = may(Scope.MODIFY)
    is_own = may_file and folder.number not in BUILT_IN
    return {
        "id": id_of(folder.number),
        "name": folder.name,
        "parentId": id_of(folder.parent) if folder.parent != NO_PARENT else None,
        "role": _ROLES.get(folder.number),
        "sortOrder": folder.sort_order,
        "isSubscribed": folder.subscribed,
        **dict(zip(_COUNTS, folder.counts, strict=False)),
        "myRights": {
            "mayReadItems": may(Scope.READ),
            "mayAddItems": may_file or may(Scope.INSERT),
            "mayRemoveItems": may_file,
            "maySetSeen": may_file,
            "maySetKeywords": may_file,
            "mayCreateChild": may_file,
            "mayRename": is_own,
            "mayDelete": is_own,
            "maySubmit": may(Scope.SEND),
        },
    }


def _id_in(call: Call) -> Callable[[Step], str]:
    return lambda step: call.access.ids.collection(step.number)


async def _changes(call: Call, since: Since) -> Changes:
    return await from_log(call.access, since, Kind.FOLDERS, _id_in(call))


def _take_tree_options(arguments: Json) -> _AsTree:
    named = [name for name in ("sortAsTree", "filterAsTree") if name in arguments]
    return arguments_as(_AsTree, {name: arguments.pop(name) for name in named})


def _selected(selection: Selection, tree: _AsTree, every: dict[str, Json]) -> list[str]:
    meets, chosen = querying.test_for(selection.filter, _CONDITIONS), set[str | None]([None])
    for id, mailbox in every.items():
        if meets(mailbox) and (mailbox["parentId"] in chosen or not tree.filter_as_tree):
            chosen.add(id)
    ordered = querying.in_order(every.values(), selection.comparators(("sortOrder", "name")))
    ids = _depth_first(ordered) if tree.sort_as_tree else (each["id"] for each in ordered)
    return [id for id in ids if id in chosen]


def _depth_first(ordered: list[Json]) -> Iterator[str]:
    children = defaultdict(list)
    for mailbox in reversed(ordered):
        children[mailbox["parentId"]].append(mailbox["id"])
    waiting = children[None]
    while waiting:
        yield (id := waiting.pop())
        waiting += children[id]


def _parents_first(wanted: dict[str, Json]) -> dict[str, Json]:
    def depth(creation_id: str) -> int:
        above = [creation_id]
        while (
            parent := str(wanted[above[-1]].get("parentId"))[1:]
        ) in wanted and parent not in above:
            above.append(parent)
        return len(above)

    return {each: wanted[each] for each in sorted(wanted, key=depth)}


async def _create(outcome: Outcome, properties: Json) -> Json:
    made = _describe(outcome.call, await _save(outcome, None, properties))
    return {name: value for name, value in made.items() if name not in properties}


async def _update(outcome: Outcome, every: dict[str, Json], id: str, patch: Json) -> None:
    if (old := every.get(id)) is None:
        raise not_found()
    changed = changes_in(patch, old, _SETTABLE)
    if old["role"] and any(changed.get(it, old[it]) != old[it] for it in ("name", "parentId")):
        raise SetError("forbidden", f"{old['name']} is built in, and keeps its name and place.")
    number = outcome.call.access.ids.collection_number(id)
    if outcome.call.access.share and changed.keys() == {"isSubscribed"}:
        wanted = properties_as(_Settings, {"name": old["name"]} | changed).is_subscribed
        await _subscribe_delegate(outcome.call, number, wanted is not False)
    else:
        await _save(outcome, number, changed, old["name"])


async def _save(outcome: Outcome, number: int | None, given: Json, name: str = "") -> Collection:
    call, wanted = outcome.call, properties_as(_Settings, {"name": name} | given)
    access, settings = call.access, filing.FolderSettings()
    if "name" in given:
        settings["name"] = wanted.name
    if "sortOrder" in given:
        settings["sort_order"] = wanted.sort_order or 0
    if "isSubscribed" in given:
        settings["subscribed"] = wanted.is_subscribed is not False
    try:
        if "parentId" in given:
            parent = wanted.parent_id and access.ids.collection_number(
                call.real_id(wanted.parent_id)
            )
            settings["parent"] = parent or NO_PARENT
        folder = await filing.save_folder(access, number, outcome.condition, **settings)
    except filing.NameTaken as error:
        holder = access.ids.collection(error.holder)
        raise SetError("alreadyExists", str(error), existingId=holder) from None
    except (NotFound, Conflict) as error:
        raise invalid_properties(str(error), "parentId") from None
    if access.share and "subscribed" in settings:
        await _subscribe_delegate(call, folder.number, settings["subscribed"])
    return folder


async def _subscribe_delegate(call: Call, number: int, wanted: bool) -> None:
    await subscriptions.subscribe(call.batch.own, call.access.account.id, number, wanted)


async def _destroy(outcome: Outcome, every: dict[str, Json], with_mail: bool, id: str) -> None:
    if id not in every:
        raise not_found()
    access = outcome.call.access
    try:
        number = access.ids.collection_number(id)
        await filing.delete_folder(access, number, outcome.condition, with_mail=with_mail)
    except filing.HasChildren as error:
        raise SetError("mailboxHasChild", str(error)) from None
    except filing.HasMail as error:
        raise SetError("mailboxHasEmail", str(error)) from None
    except Conflict as error:
        raise SetError("forbidden", str(error)) from None

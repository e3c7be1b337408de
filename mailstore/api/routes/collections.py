"""Folders and tags."""

from typing import Any, Literal

import orjson
from fastapi import Request, Response
from pydantic import BaseModel, Field

from mailstore.accounts.tokens import Scope
from mailstore.api.answers import answer
from mailstore.api.auth import CanModify, CanRead, Modifier
from mailstore.api.idempotency import IdempotencyKey, once_for
from mailstore.api.models import RequestModel, TaskAccepted
from mailstore.api.routing import router_for
from mailstore.api.state import runner_of
from mailstore.jobs import emptying
from mailstore.mailbox import collections, model
from mailstore.mailbox.commit import commit
from mailstore.mailbox.ids import Ids
from mailstore.mailbox.model import NO_PARENT, Kind
from mailstore.mailbox.reading import read_cached
from mailstore.mailbox.snapshot import Snapshot

router = router_for("collections")


class Collection(BaseModel):
    id: str
    kind: Kind
    name: str
    parent_id: str | None
    total: int
    unread: int
    threads: int
    unread_threads: int
    size: int


class Collections(BaseModel):
    state: str
    trash_days: float | None = Field(
        description="How long mail stays in trash or spam; null for ever"
    )
    items: list[Collection]


class NewCollection(RequestModel):
    kind: Literal["folder", "tag"]
    name: str
    parent_id: str | None = None


class CollectionChange(RequestModel):
    name: str | None = None
    parent_id: str | None = Field(None, description="Null moves it to the top; leave out to stay")


class ChangedCollection(CollectionChange):
    id: str


@router.get("/v1/collections", response_model=Collections)
async def list_collections(mailbox: CanRead, request: Request) -> Response:
    async def look(snapshot: Snapshot) -> bytes:
        items = [_shown(found, snapshot.ids) for found in await collections.every(snapshot)]
        return orjson.dumps({"state": str(snapshot.head.state), "items": items})

    listed, head = await read_cached(mailbox, "collections", look)
    days = orjson.dumps(request.app.state.trash_days or None)
    return answer(b'%b,"trash_days":%b}' % (listed[:-1], days), head)


@router.post("/v1/collections", status_code=201, response_model=Collection)
async def create_collection(
    mailbox: CanModify, request: Request, new: NewCollection, key: IdempotencyKey = None
) -> Response:
    parent = _parent(new.parent_id, mailbox.ids)
    made, head = await commit(
        mailbox,
        lambda plan: collections.create(plan, Kind(new.kind), new.name, parent),
        once=await once_for(request, key, model.Collection),
    )
    return answer(_shown(made, mailbox.ids), head, 201)


@router.patch("/v1/collections/{id}", response_model=Collection | ChangedCollection)
async def change_collection(
    caller: Modifier,
    request: Request,
    id: str,
    change: CollectionChange,
    key: IdempotencyKey = None,
) -> Response:
    """Without the scope `read`, the answer has only the id and the fields that were given."""
    mailbox = caller.mailbox
    number = mailbox.ids.collection_number(id)
    moves = "parent_id" in change.model_fields_set
    parent = _parent(change.parent_id, mailbox.ids) if moves else None
    changed, head = await commit(
        mailbox,
        lambda plan: collections.update(plan, number, name=change.name, parent=parent),
        once=await once_for(request, key, model.Collection),
        bulk=True,
    )
    if Scope.READ not in caller.scopes:
        return answer({"id": id, **change.model_dump(exclude_unset=True)}, head)
    return answer(_shown(changed, mailbox.ids), head)


@router.delete(
    "/v1/collections/{id}",
    status_code=204,
    responses={202: {"model": TaskAccepted, "description": "Deleted, and still being emptied"}},
)
async def delete_collection(
    mailbox: CanModify, request: Request, id: str, key: IdempotencyKey = None
) -> Response:
    """A folder's mail goes to trash. A tag's only loses the tag."""
    number = mailbox.ids.collection_number(id)
    once = await once_for(request, key, tuple[str, bool])
    task, head = await emptying.delete_collection(mailbox, runner_of(request), number, once)
    return answer({"task": task}, head, 202) if task else answer(None, head, 204)


def _parent(id: str | None, ids: Ids) -> int:
    return NO_PARENT if id is None else ids.collection_number(id)


def _shown(collection: model.Collection, ids: Ids) -> dict[str, Any]:
    return {
        "id": ids.collection(collection.number),
        "kind": collection.kind,
        "name": collection.name,
        "parent_id": None if collection.parent == NO_PARENT else ids.collection(collection.parent),
        **collection.counts._asdict(),
    }

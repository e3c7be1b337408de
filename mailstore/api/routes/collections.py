"""Folders and tags."""

from functools import partial
from typing import Annotated, Any, Literal

import orjson
from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from mailstore.api.answers import answer, rendering_for
from mailstore.api.auth import (
    CanModify,
    CanRead,
)
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.models import RequestModel, TaskAccepted
from mailstore.api.routing import router_for
from mailstore.mail.model import values
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.values import NO_PARENT, Kind
from mailstore.service import collections
from mailstore.service.collections import Catalog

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
async def list_collections(access: CanRead, request: Request) -> Response:
    rendering = rendering_for(request, partial(_catalog_json, access.ids))
    listed, head = await collections.list_all(access, rendering)
    days = orjson.dumps(access.service.trash_days or None)  # a setting, which no cache may keep
    return answer(b'%b,"trash_days":%b}' % (listed[:-1], days), head)


@router.post("/v1/collections", status_code=201, response_model=Collection)
async def create_collection(
    access: CanModify, request: Request, new: NewCollection, key: KeyHeader = None
) -> Response:
    parent, once = _parent(new.parent_id, access.ids), await key_for(request, key)
    made, head = await collections.create(access, Kind(new.kind), new.name, parent, once)
    return answer(_shown(made, access.ids), head, 201)


@router.patch("/v1/collections/{id}", response_model=Collection | ChangedCollection)
async def change_collection(
    access: CanModify, request: Request, id: str, change: CollectionChange, key: KeyHeader = None
) -> Response:
    """Without the scope `read`, the answer has only the id and the fields that were given."""
    number, moves = access.ids.collection_number(id), "parent_id" in change.model_fields_set
    parent = _parent(change.parent_id, access.ids) if moves else None
    changed, head = await collections.update(
        access, number, name=change.name, parent=parent, once=await key_for(request, key)
    )
    if changed is None:
        return answer({"id": id, **change.model_dump(exclude_unset=True)}, head)
    return answer(_shown(changed, access.ids), head)


@router.delete(
    "/v1/collections/{id}",
    status_code=204,
    responses={202: {"model": TaskAccepted, "description": "Deleted, and still being emptied"}},
)
async def delete_collection(
    access: CanModify,
    request: Request,
    id: str,
    recursive: Annotated[bool, Query(description="With all that is inside it")] = False,
    key: KeyHeader = None,
) -> Response:
    """A folder's mail goes to trash. A tag's only loses the tag."""
    number, once = access.ids.collection_number(id), await key_for(request, key)
    task, head = await collections.delete(access, number, once, recursive=recursive)
    return answer({"task": task}, head, 202) if task else answer(None, head, 204)


def _catalog_json(ids: Ids, catalog: Catalog) -> bytes:
    items = [_shown(collection, ids) for collection in catalog.items]
    return orjson.dumps({"state": str(catalog.head.state), "items": items})


def _parent(id: str | None, ids: Ids) -> int:
    return NO_PARENT if id is None else ids.collection_number(id)


def _shown(collection: values.Collection, ids: Ids) -> dict[str, Any]:
    return {
        "id": ids.collection(collection.number),
        "kind": collection.kind,
        "name": collection.name,
        "parent_id": None if collection.parent == NO_PARENT else ids.collection(collection.parent),
        **collection.counts.listed,
    }

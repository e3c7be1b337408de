"""One change to many messages."""

from typing import Any, Self

from fastapi import Request, Response
from msgspec.structs import replace
from pydantic import BaseModel, Field, model_validator

from mailstore.accounts.model import Scope
from mailstore.api.answers import answer, deferred
from mailstore.api.auth import Authenticated
from mailstore.api.edits import Change, Condition, batch_of, change_back, edit_of, guard_of
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.models import IdList, RequestModel, TaskAccepted
from mailstore.api.routing import router_for
from mailstore.mail.model.edits import BatchOutcome, Edit, Guard, Selection
from mailstore.mail.model.ids import Ids, seq_in
from mailstore.mail.model.undo import undo_of
from mailstore.service import messages

router = router_for("messages")


class Select(RequestModel):
    collection: str = Field(alias="in")
    q: str = Field("", description="Only what matches this search")
    tz: str = Field("UTC", description="The IANA time zone of dates in `q`")
    state: str | None = Field(
        None, description="Mail that was moved, or came to match, later is untouched"
    )
    as_of: str | None = Field(
        None, description="That of the page of results, so that `q` means what it did there"
    )
    except_ids: IdList = Field([])


class Batch(RequestModel):
    ids: IdList | None = None
    thread_ids: IdList | None = None
    collection: str | None = Field(
        None, alias="in", description="Only messages that are in this collection"
    )
    state: str | None = Field(None, description="Mail that came into its folder later is untouched")
    condition: Condition = Field(
        Condition(), alias="if", description="Only messages of which this is so"
    )
    select: Select | None = None
    change: Change | None = None
    destroy: bool = False

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.ids, self.thread_ids, self.select).count(None) != 2:
            raise ValueError("Give one of `ids`, `thread_ids` and `select`")
        if self.thread_ids is not None and self.collection is None:
            raise ValueError("`thread_ids` needs `in`")
        if self.select and (self.collection, self.state) != (None, None):
            raise ValueError("`in` and `state` belong inside `select`")
        if self.destroy == (self.change is not None):
            raise ValueError("Give either a `change` or `destroy: true`")
        return self


class Before(BaseModel):
    """Itself a change, which puts all of this back, whatever has happened since."""

    seen: bool
    starred: bool
    answered: bool
    folder: str
    tags: list[str]
    restore_to: str | None = None


class Changed(BaseModel):
    id: str
    before: Before


class BatchResult(BaseModel):
    changed: list[Changed]
    not_found: list[str]
    skipped: list[str] = Field(description="Messages left alone because of `in`, `state` or `if`")
    altered: int = Field(description="How many of `changed` were not already so")
    altered_threads: int
    undo: list[Batch] = Field(description="Batches that take back this one, and nothing later")


@router.post("/v1/batch", response_model=BatchResult, responses={202: {"model": TaskAccepted}})
async def run_batch(
    access: Authenticated, request: Request, batch: Batch, key: KeyHeader = None
) -> Response:
    access.require(Scope.DESTROY if batch.destroy else Scope.MODIFY)
    ids, once = access.ids, await key_for(request, key)
    edit = edit_of(batch.change, ids) if batch.change else None
    guard = guard_of(batch.condition, ids)
    if select := batch.select:
        selection = _selection(select, edit, guard, ids)
        task, head = await messages.change_selection(
            access, selection, select.state, once, except_ids=select.except_ids
        )
        return answer({"task": task}, head, 202)

    named, of_threads = batch.ids or batch.thread_ids or [], batch.thread_ids is not None
    collection = None if batch.collection is None else ids.collection_number(batch.collection)
    seq = None if batch.state is None else seq_in(batch.state, access.epoch)
    guard = replace(guard, collection=collection, seq=seq)
    made = await messages.change_many(access, named, edit, guard, of_threads=of_threads, once=once)
    if isinstance(made, str):
        return deferred(made)
    outcome, head = made
    numbers = {id: ids.find_thread(id) if of_threads else ids.find_message(id) for id in named}
    return answer(_result(outcome, numbers, ids), head)


def _result(outcome: BatchOutcome, named: dict[str, int | None], ids: Ids) -> dict[str, Any]:
    absent, effects = {None, *outcome.not_found}, outcome.effects
    altered = [effect.before.thread for effect in effects if effect.is_alteration]
    return {
        "changed": [{"id": ids.message(e.number), "before": change_back(e, ids)} for e in effects],
        "not_found": [id for id, number in named.items() if number in absent],
        "skipped": list(map(ids.message, outcome.skipped)),
        "altered": len(altered),
        "altered_threads": len(set(altered)),
        "undo": [batch_of(*step, ids) for step in undo_of(effects)],
    }


def _selection(select: Select, edit: Edit | None, guard: Guard, ids: Ids) -> Selection:
    return Selection(
        q=select.q.strip(),
        tz=select.tz,
        as_of=select.as_of,
        collection=ids.collection_number(select.collection),
        edit=edit,
        guard=guard,
    )

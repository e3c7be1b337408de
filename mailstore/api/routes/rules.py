"""Rules: a search, and what is done to new mail that it finds."""

from typing import Annotated, Any, Self

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field, model_validator

from mailstore.api.answers import answer, array_of
from mailstore.api.auth import CanModify, CanRead
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.models import IdList, RequestModel, Summary, TaskAccepted
from mailstore.api.paging import MAX_LIMIT
from mailstore.api.routing import router_for
from mailstore.errors import ConfirmationRequired, StateTooOld
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.summaries import summary_json
from mailstore.mail.model.values import TRASH
from mailstore.service.access import Access
from mailstore.service.filters import rule_runs, rules

router = router_for("rules", prefix="/v1/rules")

Name = Annotated[str, Field(max_length=200)]
Condition = Annotated[str, Field(max_length=2_000, description="In the search language")]
Zone = Annotated[str, Field(description="The IANA time zone of dates in `q`")]
Position = Annotated[int, Field(ge=0, description="Among the rules, from 0")]


class RuleActions(RequestModel):
    folder: str | None = Field(None, description="Move it here")
    trash: bool = False
    add_tags: IdList = Field([])
    seen: bool = Field(False, description="Mark it as read")
    starred: bool = False
    forward_to: IdList = Field([], description="A new address needs a session")
    stop: bool = Field(False, description="Try no later rule on it")

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if self.trash and self.folder is not None:
            raise ValueError("Give `folder` or `trash`, not both")
        return self

    def value(self, ids: Ids) -> rules.Actions:
        folder = None if self.folder is None else ids.collection_number(self.folder)
        return rules.Actions(
            folder=TRASH if self.trash else folder,
            tags=tuple(map(ids.collection_number, set(self.add_tags))),
            seen=self.seen,
            starred=self.starred,
            forward_to=tuple(self.forward_to),
            stop=self.stop,
        )


class RuleChange(RequestModel):
    name: Name | None = None
    q: Condition | None = None
    tz: Zone | None = None
    enabled: bool | None = None
    actions: RuleActions | None = Field(None, description="These replace all that it had")
    position: Position | None = None

    def value(self, ids: Ids) -> rules.Change:
        return rules.Change(
            name=self.name,
            query=self.q,
            tz=self.tz,
            enabled=self.enabled,
            actions=self.actions.value(ids) if self.actions else None,
            position=self.position,
        )


class NewRule(RuleChange):
    q: Condition
    actions: RuleActions


class Rule(BaseModel):
    id: str
    name: str
    q: str = Field(description="With the names that its folders and tags have now")
    tz: str
    enabled: bool
    actions: RuleActions
    position: int
    broken: bool = Field(description="Whether a folder or tag that it needs has been deleted")
    problems: list[str] = Field(description="Why it is broken")


class Rules(BaseModel):
    items: list[Rule]


class RuleOrder(RequestModel):
    ids: IdList = Field(description="Every rule, once")


class PreviewQuery(BaseModel):
    collection: str = Field("all", alias="in")
    limit: int = Field(50, ge=1, le=MAX_LIMIT)


class UnsavedQuery(PreviewQuery):
    q: Condition
    tz: Zone = "UTC"


class Preview(BaseModel):
    total: int
    total_exact: bool
    items: list[Summary] = Field(description="The newest. A search for `q` pages through them all")
    files_pending: bool = Field(description="More may match once all attachments have been read")
    state: str
    as_of: str | None


class RuleRun(RequestModel):
    collection: str = Field("all", alias="in")
    state: str | None = Field(None, description="That of a preview: later mail is untouched")
    as_of: str | None = Field(None, description="That of the preview")


@router.get("", response_model=Rules)
async def list_rules(access: CanRead) -> Response:
    """In the order in which they are tried."""
    listed, head = await rules.list_all(access)
    return answer({"items": [_shown(each, access.ids) for each in listed]}, head)


@router.post("", status_code=201, response_model=Rule)
@refuses(ConfirmationRequired)
async def create_rule(
    access: CanModify, request: Request, new: NewRule, key: KeyHeader = None
) -> Response:
    """Needs `read` too."""
    made, head = await rules.save(access, None, new.value(access.ids), await key_for(request, key))
    return answer(_shown(made, access.ids), head, 201)


@router.put("/order", status_code=204)
@refuses(ConfirmationRequired)
async def reorder_rules(
    access: CanModify, request: Request, order: RuleOrder, key: KeyHeader = None
) -> Response:
    """Needs `read` too."""
    return answer(None, await rules.reorder(access, order.ids, await key_for(request, key)), 204)


@router.get("/preview", response_model=Preview)
async def preview_condition(access: CanRead, query: Annotated[UnsavedQuery, Query()]) -> Response:
    """The mail that a rule would match, before it is saved."""
    return await _preview(access, query.q, query.tz, query)


@router.get("/{id}", response_model=Rule)
async def get_rule(access: CanRead, id: str) -> Response:
    shown, head = await rules.get(access, id)
    return answer(_shown(shown, access.ids), head)


@router.patch("/{id}", response_model=Rule)
@refuses(ConfirmationRequired)
async def change_rule(
    access: CanModify, request: Request, id: str, change: RuleChange, key: KeyHeader = None
) -> Response:
    """Needs `read` too."""
    made, head = await rules.save(access, id, change.value(access.ids), await key_for(request, key))
    return answer(_shown(made, access.ids), head)


@router.delete("/{id}", status_code=204)
@refuses(ConfirmationRequired)
async def delete_rule(
    access: CanModify, request: Request, id: str, key: KeyHeader = None
) -> Response:
    return answer(None, await rules.delete(access, id, await key_for(request, key)), 204)


@router.get("/{id}/preview", response_model=Preview)
async def preview_rule(
    access: CanRead, id: str, query: Annotated[PreviewQuery, Query()]
) -> Response:
    """The mail that it matches."""
    shown, _ = await rules.get(access, id)
    return await _preview(access, shown.rule.query, shown.rule.tz, query)


@router.post("/{id}/run", status_code=202, response_model=TaskAccepted)
@refuses(StateTooOld)
async def run_rule(
    access: CanModify, request: Request, id: str, run: RuleRun | None = None, key: KeyHeader = None
) -> Response:
    """Does its actions to the mail that is there, as a task that can be undone. Needs `read` too.

    Old mail is never forwarded.
    """
    run, once = run or RuleRun.model_validate({}), await key_for(request, key)
    collection = access.ids.collection_number(run.collection)
    task, head = await rule_runs.run(
        access, id, collection, state=run.state, as_of=run.as_of, once=once
    )
    return answer({"task": task}, head, 202)


async def _preview(access: Access, q: str, tz: str, query: PreviewQuery) -> Response:
    collection = access.ids.collection_number(query.collection)
    found, head = await rule_runs.preview(access, q, tz, collection, query.limit)
    preview = {
        "total": found.total,
        "total_exact": not found.cut_short,
        "items": array_of([summary_json(access.ids, record) for record in found.newest]),
        "files_pending": found.files_pending,
        "state": str(head.state),
        "as_of": found.as_of,
    }
    return answer(preview, head)


def _shown(shown: rules.Shown, ids: Ids) -> dict[str, Any]:
    rule = shown.rule
    return {
        "id": rule.id,
        "name": rule.name,
        "q": rule.query,
        "tz": rule.tz,
        "enabled": rule.enabled,
        "actions": {
            "folder": ids.collection(rule.folder) if rule.folder and rule.folder != TRASH else None,
            "trash": rule.folder == TRASH,
            "add_tags": list(map(ids.collection, rule.tags)),
            "seen": rule.seen,
            "starred": rule.starred,
            "forward_to": rule.forward_to,
            "stop": rule.stop,
        },
        "position": shown.position,
        "broken": bool(shown.broken),
        "problems": shown.broken,
    }

"""A change to a message, as clients write it."""

from typing import Any

from pydantic import Field

from mailstore.api.models import IdList, RequestModel
from mailstore.mail.model.edits import Edit, Effect, Guard
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.undo import lost_home


class Change(RequestModel):
    seen: bool | None = None
    starred: bool | None = None
    answered: bool | None = None
    folder: str | None = None
    restore: bool = Field(False, description="Back from trash or spam to where it was")
    restore_to: str | None = Field(
        None, description="With a move to trash or spam: where `restore` will take it"
    )
    tags: IdList | None = Field(None, description="Exactly these")
    add_tags: IdList = Field([])
    remove_tags: IdList = Field([])


class Condition(RequestModel):
    folder: str | None = None
    seen: bool | None = None
    starred: bool | None = None
    answered: bool | None = None


def guard_of(condition: Condition, ids: Ids) -> Guard:
    folder = None if condition.folder is None else ids.collection_number(condition.folder)
    return Guard(
        folder=folder, seen=condition.seen, starred=condition.starred, answered=condition.answered
    )


def edit_of(change: Change, ids: Ids) -> Edit:
    def numbers(tags: list[str]) -> frozenset[int]:
        return frozenset(map(ids.collection_number, set(tags)))

    return Edit(
        seen=change.seen,
        starred=change.starred,
        answered=change.answered,
        folder=None if change.folder is None else ids.collection_number(change.folder),
        restore=change.restore,
        restore_to=None if change.restore_to is None else ids.collection_number(change.restore_to),
        tags=None if change.tags is None else numbers(change.tags),
        add_tags=numbers(change.add_tags),
        remove_tags=numbers(change.remove_tags),
    )


def batch_of(numbers: list[int], edit: Edit, guard: Guard, ids: Ids) -> dict[str, Any]:
    """The body of a request for one step of an undo."""
    change = {
        "seen": edit.seen,
        "starred": edit.starred,
        "answered": edit.answered,
        "folder": edit.folder and ids.collection(edit.folder),
        "restore_to": edit.restore_to and ids.collection(edit.restore_to),
        "add_tags": [ids.collection(tag) for tag in sorted(edit.add_tags)] or None,
        "remove_tags": [ids.collection(tag) for tag in sorted(edit.remove_tags)] or None,
    }
    batch: dict[str, Any] = {
        "ids": list(map(ids.message, numbers)),
        "change": {field: value for field, value in change.items() if value is not None},
    }
    return batch | {"if": {"folder": ids.collection(guard.folder)}} if guard.folder else batch


def change_back(effect: Effect, ids: Ids) -> dict[str, Any]:
    state = effect.before
    change = {
        "seen": state.seen,
        "starred": state.starred,
        "answered": state.answered,
        "folder": ids.collection(state.folder),
        "tags": [ids.collection(tag) for tag in state.tags],
    }
    home = effect.after and lost_home(state, effect.after)
    return change | {"restore_to": ids.collection(home)} if home else change

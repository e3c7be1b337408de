"""What a client says of an Email's mailboxes and keywords, which are all that can change."""

from collections.abc import Callable
from typing import Any, TypeVar

from mailstore.errors import MailstoreError, UnknownId
from mailstore.jmap import errors
from mailstore.jmap.call import Call
from mailstore.jmap.errors import Json, SetError, invalid_properties
from mailstore.jmap.standard.patches import invalid_patch, paths_of
from mailstore.mail.model.keywords import is_keyword
from mailstore.mail.model.revisions import NotOneFolder, Revision, SetChange, TooManyTags
from mailstore.mail.model.values import MAX_TAGS

T = TypeVar("T")

MUTABLE = ("mailboxIds", "keywords")

_MAX_NAMED = 2 * MAX_TAGS + 4  # tags, plain keywords and the system's


def revision_of(call: Call, patch: Json) -> Revision:
    def folder(id: str) -> int:
        if (number := call.access.ids.find_collection(call.real_id(id))) is None:
            raise invalid_properties("There is no such mailbox.", "mailboxIds")
        return number

    paths = paths_of(patch)
    return Revision(_change(paths, "mailboxIds", folder), _change(paths, "keywords", _keyword))


def first_revision(call: Call, properties: Json) -> Revision:
    """Of an Email that is to be made."""
    return revision_of(call, {name: properties.get(name) for name in MUTABLE})


def refusal_for(error: MailstoreError) -> SetError:
    match error:
        case NotOneFolder() if error.count:
            return SetError("tooManyMailboxes", str(error))
        case NotOneFolder():
            return invalid_properties(str(error), "mailboxIds")
        case TooManyTags():
            return SetError("tooManyKeywords", str(error))
        case UnknownId() if not error.id.startswith("m"):
            return invalid_properties(str(error), "mailboxIds")
    return errors.of_object(error)


def _change(
    paths: list[tuple[list[str], Any]], name: str, read: Callable[[str], T]
) -> SetChange[T]:
    whole, each = None, {}
    for (first, *inner), value in paths:
        if first != name:
            continue
        if len(inner) > 1:
            raise invalid_patch(f"{name} holds no objects.")
        if inner:
            each[inner[0]] = value
        elif isinstance(whole := {} if value is None else value, dict):
            each = whole
        else:
            raise invalid_properties(f"{name} is an object.", name)
    if any(value is not True and (value is not None or whole) for value in each.values()):
        raise invalid_properties(f"Each value in {name} is true.", name)
    if len(each) > _MAX_NAMED:
        kind = "tooManyKeywords" if name == "keywords" else "tooManyMailboxes"
        raise SetError(kind, f"That names too many {name}.")
    added = frozenset(read(key) for key, value in each.items() if value)
    if whole is not None:
        return SetChange(only=added)
    return SetChange(None, added, frozenset(read(key) for key, value in each.items() if not value))


def _keyword(text: str) -> str:
    if not is_keyword(text):
        raise invalid_properties(f"{text[:80]!r} cannot be a keyword.", "keywords")
    return text.lower()

"""Other programs allow what a mailbox does not, and that must not cost the message."""

import re
from dataclasses import replace
from functools import lru_cache

from mailstore.mail.model.values import MAX_TAGS
from mailstore.mail.writes.collections import MAX_NAME
from mailstore.transfer.found import Marks, NamePath

_ADDRESS = re.compile(r"[^\s\x00-\x1f@]{1,64}@[^\s\x00-\x1f@]{1,255}")


@lru_cache(256)  # so that equal marks are also pickled once a batch
def allowed_marks(marks: Marks, default: NamePath = ()) -> tuple[Marks, tuple[NamePath, ...]]:
    """The second value is the tags that there is no room for."""
    tags = tuple(dict.fromkeys(filter(None, map(allowed_path, marks.tags))))
    folder = allowed_path(marks.folder) or default
    sent_by = marks.sent_by if _ADDRESS.fullmatch(marks.sent_by) else ""
    return replace(marks, folder=folder, tags=tags[:MAX_TAGS], sent_by=sent_by), tags[MAX_TAGS:]


def allowed_path(path: NamePath) -> NamePath:
    names = (re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", name) for name in path)
    return tuple(name[:MAX_NAME] for name in names if name[:MAX_NAME].strip())

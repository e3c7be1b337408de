"""The method changes (RFC 8620 section 5.2), for the types that the log tells of.

One commit can change more than a client wants at once. So a state that is given along the way may
end in a dot and the number of steps of the next commit that have been told.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

import msgspec

from mailstore.errors import InvalidRequest, StateTooOld
from mailstore.jmap.errors import Json
from mailstore.jmap.values import Shape
from mailstore.mail.model.values import AccountState
from mailstore.service.access import Access
from mailstore.service.mirroring import history
from mailstore.service.mirroring.history import Kind, Step

_MAX_CHANGES = 5000
_ALONG_THE_WAY = re.compile(r"([^.]+)\.([0-9]{1,9})")


class Since(Shape):
    since_state: str
    max_changes: Annotated[int, msgspec.Meta(gt=0)] | None = None


@dataclass(slots=True)
class Changes:
    old_state: str
    new_state: str
    has_more: bool = False
    created: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    destroyed: list[str] = field(default_factory=list)
    only_counts: bool = True  # of folders

    @property
    def json(self) -> Json:
        return {
            "oldState": self.old_state,
            "newState": self.new_state,
            "hasMoreChanges": self.has_more,
            "created": self.created,
            "updated": self.updated,
            "destroyed": self.destroyed,
        }


async def from_log(
    access: Access, since: Since, kind: Kind, id_of: Callable[[Step], str]
) -> Changes:
    along = _ALONG_THE_WAY.fullmatch(since.since_state)
    whole, part = along.groups() if along else (since.since_state, "0")
    try:
        seq, commits, head = await history.since(access, whole)
    except InvalidRequest as error:
        raise StateTooOld(str(error)) from None
    most, told = min(since.max_changes or _MAX_CHANGES, _MAX_CHANGES), int(part)
    ends: dict[str, tuple[bool, bool]] = {}  # whether each was there, and whether it is
    only_counts = True
    for commit in commits:
        only_counts &= not commit.reshapes_folders
        steps = list(history.steps_of(commit, kind))
        for step in steps[told:]:
            if (id := id_of(step)) not in ends and len(ends) == most:
                break
            ends[id] = (ends[id][0] if id in ends else step.was_there, step.is_there)
            told += 1
        if told < len(steps):
            break
        seq, told = seq + 1, 0
    state = f"{AccountState(head.epoch, seq)}{f'.{told}' if told else ''}"
    changes = Changes(since.since_state, state, seq < head.seq, only_counts=only_counts)
    for id, (was_there, is_there) in ends.items():
        if is_there:
            (changes.updated if was_there else changes.created).append(id)
        elif was_there:
            changes.destroyed.append(id)
    return changes

"""The changes that take back what a batch did, and nothing that anyone has done since."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

from msgspec.structs import replace

from mailstore.mail.model.edits import MAX_IDS, Edit, Effect, Guard
from mailstore.mail.model.values import HIDDEN, MAX_TAGS, MessageState


def undo_of(effects: Iterable[Effect]) -> Iterator[tuple[list[int], Edit, Guard]]:
    """Batches, each of as many messages as can share one."""
    groups: dict[tuple[Edit, Guard], list[int]] = defaultdict(list)
    for effect in effects:
        if effect.after:
            for way_back in _ways_back(effect.before, effect.after):
                groups[way_back].append(effect.number)
    for (edit, guard), numbers in groups.items():
        for start in range(0, len(numbers), MAX_IDS):
            yield numbers[start : start + MAX_IDS], edit, guard


def lost_home(before: MessageState, after: MessageState) -> int | None:
    """Where `restore` would have taken a message, if moving it back would not tell it so again."""
    has_left = before.folder in HIDDEN and after.folder not in HIDDEN
    return before.previous_folder if has_left and before.previous_folder != after.folder else None


def marks_undone(
    now: MessageState, before: MessageState, after: MessageState, standing: Container[int]
) -> MessageState:
    """Each mark that a change altered is as it was before. A tag must still be `standing`."""
    added, removed = set(after.tags) - set(before.tags), set(before.tags) - set(after.tags)
    tags = [tag for tag in now.tags if tag not in added]
    tags += [tag for tag in sorted(removed) if tag in standing and tag not in tags]
    return replace(
        now,
        seen=now.seen if before.seen == after.seen else before.seen,
        starred=now.starred if before.starred == after.starred else before.starred,
        answered=now.answered if before.answered == after.answered else before.answered,
        tags=tuple(sorted(tags[:MAX_TAGS])),
    )


def _ways_back(before: MessageState, after: MessageState) -> Iterator[tuple[Edit, Guard]]:
    """A mark has two values, so only a move needs a guard: someone may have moved it on."""
    marks = Edit(
        seen=None if before.seen == after.seen else before.seen,
        starred=None if before.starred == after.starred else before.starred,
        answered=None if before.answered == after.answered else before.answered,
        add_tags=frozenset(before.tags).difference(after.tags),
        remove_tags=frozenset(after.tags).difference(before.tags),
    )
    if marks != Edit():
        yield marks, Guard()
    if before.folder != after.folder:
        move = Edit(folder=before.folder, restore_to=lost_home(before, after))
        yield move, Guard(folder=after.folder)

"""What the last few commits did to rulers, as the head notes it.

A worker reads the head in any case. So it brings the rulers that it remembers up to date with
another worker's commits at no further query. The notes hold numbers, and no words.
"""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import msgpack

from mailstore.mail.model.rulers import Recounts, Ruler
from mailstore.mail.model.values import Head

MAX_BYTES = 640  # a delivery takes about a hundred


class _Note(NamedTuple):
    since: int  # the `rulers_seq` before the commit
    seq: int
    views: Mapping[int, Recounts | None]  # None if the segments themselves have changed


_decode = msgpack.Decoder(list[_Note]).decode


def noted(base: Head, views: Mapping[int, Recounts | None]) -> bytes:
    """The notes for the head that follows `base`. The oldest make room for the newest."""
    if not views:
        return base.recounts
    notes = [*_notes(base), _Note(base.rulers_seq, base.seq + 1, views)]
    while len(packed := msgpack.encode(notes)) > MAX_BYTES:
        del notes[0]
    return packed


def caught_up(rulers: Mapping[int, Ruler], known: Head, head: Head) -> Mapping[int, Ruler]:
    """Those of the rulers at `known` that can be told as they are at `head`."""
    if known.epoch != head.epoch:
        return {}
    if known.rulers_seq == head.rulers_seq:
        return rulers
    seq, kept = known.rulers_seq, dict(rulers)
    changed: dict[int, dict[int, tuple[int, int]]] = {}
    for note in _notes(head):
        if note.since == seq:
            seq = note.seq
            for view, recounts in note.views.items():
                if recounts is None:
                    kept.pop(view, None)
                else:
                    changed.setdefault(view, {}).update(recounts)
    if seq != head.rulers_seq:
        return {}
    for view in changed.keys() & kept.keys():
        ruler = kept.pop(view)
        if max(changed[view]) < len(ruler):  # as it is unless the stored ruler was damaged
            kept[view] = ruler.recounted(changed[view])
    return kept


def _notes(head: Head) -> list[_Note]:
    return _decode(head.recounts) if head.recounts else []

"""The responses to a FETCH of only UID, FLAGS and MODSEQ, with which apps sync a whole folder.

Messages with the same flags share a template, so thousands of lines are one call to format.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from mailstore.imap.state.flags import flag_list
from mailstore.imap.state.selected import Selected
from mailstore.mail.model.uids import Flags, UidIndex

_BLOCK_BYTES = 128 << 10
_LONGEST_NUMBERS = 30


def blocks(selected: Selected, entries: UidIndex, attributes: Sequence[str]) -> Iterator[bytes]:
    """Each is many whole responses."""
    if not len(entries):
        return
    first, last = (selected.sequence_number(int(entries.uids[end])) for end in (0, -1))
    known = selected.uids[first - 1 : last]
    numbers = np.searchsorted(known.to_array(), entries.uids) + first
    is_recent = np.isin(entries.uids, (known & selected.recent).to_array())
    kinds, places = np.unique(entries.flags * 2 + is_recent, return_inverse=True)
    templates = [
        _template(selected, entries.palette[kind // 2], bool(kind % 2), attributes)
        for kind in kinds.tolist()
    ]
    columns = {"UID": entries.uids.astype(np.int64), "MODSEQ": entries.modseqs.astype(np.int64)}
    values = np.column_stack([numbers, *(columns[name] for name in attributes if name in columns)])
    step = _BLOCK_BYTES // (max(map(len, templates)) + _LONGEST_NUMBERS) + 1
    for at in range(0, len(entries), step):
        template = b"".join(map(templates.__getitem__, places[at : at + step].tolist()))
        yield template % tuple(values[at : at + step].ravel().tolist())


def _template(selected: Selected, flags: Flags, recent: bool, attributes: Sequence[str]) -> bytes:
    names = flag_list(selected, flags, recent=recent).replace(b"%", b"%%")
    items = {"UID": b"UID %d", "MODSEQ": b"MODSEQ (%d)", "FLAGS": b"FLAGS " + names}
    return b"* %%d FETCH (%b)\r\n" % b" ".join(items[name] for name in attributes)

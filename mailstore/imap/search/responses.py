"""The responses to SEARCH, SORT and THREAD. A folder may be large, so no loop is over messages."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mailstore.imap.search.returns import Returns
from mailstore.imap.syntax.sequences import format_set
from mailstore.imap.syntax.strings import quoted
from mailstore.mail.model.criteria import Forest

Uids = NDArray[np.uint32]
# Gives what the client calls those messages: their UIDs, or their sequence numbers.
Naming = Callable[[Uids], NDArray[Any]]

_THREAD_PIECES = np.frombuffer(b" (%d)", np.uint8)


def listing(name: bytes, uids: Uids, naming: Naming, modseq: int | None) -> bytes:
    numbers = b" %d" * len(uids) % tuple(naming(uids).tolist())
    return name + numbers + (b" (MODSEQ %d)" % modseq if modseq else b"")


def esearch(
    tag: bytes, returns: Returns, uids: Uids, naming: Naming, modseq: int | None, *, by_uid: bool
) -> bytes:
    """Of a SORT, MIN and MAX are the first and the last (RFC 5267 section 3.1)."""
    items = ["UID"] if by_uid else []
    for option, chosen in (("MIN", uids[:1]), ("MAX", uids[-1:]), ("ALL", uids)):
        if option in returns.options and len(chosen):
            items.append(f"{option} {format_set(naming(chosen))}")
    if partial := returns.partial:
        items.append(f"PARTIAL ({partial} {format_set(naming(uids[partial.window])) or 'NIL'})")
    if "COUNT" in returns.options:
        items.append(f"COUNT {len(uids)}")
    if modseq:
        items.append(f"MODSEQ {modseq}")
    return b" ".join([b"ESEARCH (TAG %b)" % quoted(tag), *map(str.encode, items)])


def thread(forest: Forest, naming: Naming) -> bytes:
    """Such as `(2)(3 6 (4 23)(44 7))((5)(8))`: only where threads part is a list opened."""
    uids, parents = forest
    if not len(uids):
        return b"THREAD"
    is_top, exists = parents < 0, uids != 0
    opens = is_top | (np.bincount(parents + 1)[parents + 1] > 1)
    spaced = ~is_top & (parents == np.arange(len(uids)) - 1) & exists[parents]
    inside = _sums_from_top(opens, parents)
    closes = inside - np.append((inside - opens)[1:], 0)
    counts = np.column_stack([spaced, opens, exists, exists, closes]).ravel()
    template = np.repeat(np.tile(_THREAD_PIECES, len(uids)), counts).tobytes()
    return b"THREAD " + template % tuple(naming(uids[exists]).tolist())


def _sums_from_top(values: NDArray[np.bool_], parents: NDArray[np.int64]) -> NDArray[np.int64]:
    """Of each node and all above it. Every pass reaches twice as far."""
    sums, above = np.append(values, 0), np.append(parents, -1)
    while (above >= 0).any():
        sums, above = sums + sums[above], above[above]
    return sums[:-1]

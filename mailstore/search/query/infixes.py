"""Finds the messages that have a term with some letters anywhere in it.

A run's dictionary says which of its blocks have such terms, so only those are read.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.search.storage import runs
from mailstore.search.storage.blocks import BlockSpan, Dictionary
from mailstore.search.storage.packing import Integers
from mailstore.search.storage.runs import Run
from mailstore.search.text.tokens import Infix

_BLOCKS_AT_ONCE = 128
_SCAN_SPEEDUP = 4  # a dictionary is searched at least this much faster than mail is parsed


async def find(store: AccountStore, run: Run, infix: Infix) -> Integers:
    cache, cache_key = store.worker.cache, ("infix", run.id, infix)
    found = cache.get(cache_key)
    if found is None:
        found = np.zeros(run.end - run.first, bool)
        terms = await _terms(store, run, infix) if run.messages else {}
        keys = list(terms)
        for start in range(0, len(keys), _BLOCKS_AT_ONCE):
            blocks = await runs.get_blocks(store, run, keys[start : start + _BLOCKS_AT_ONCE])
            size = sum(map(len, blocks.values()))
            found[await offload(store.account, size, partial(_slots, blocks, terms))] = True
        cache.put(cache_key, found, found.nbytes)
    return np.flatnonzero(found) + run.first


async def _terms(store: AccountStore, run: Run, infix: Infix) -> dict[bytes, list[bytes]]:
    cache, key = store.worker.cache, ("dictionary", run.id)
    dictionary: Dictionary | None = cache.get(key)
    if dictionary is None:
        data = await runs.read_dictionary(store, run)
        dictionary = await offload(store.account, len(data), partial(Dictionary.decode, data))
        cache.put(key, dictionary, dictionary.memory)
    look = partial(dictionary.find, infix)
    return await offload(store.account, dictionary.memory // _SCAN_SPEEDUP, look)


def _slots(blocks: Mapping[bytes, bytes], terms: Mapping[bytes, list[bytes]]) -> Integers:
    slots = []
    for key, block in blocks.items():
        span = BlockSpan.decode(block, terms[key][0], terms[key][-1] + b"\0")
        fitting = np.fromiter(map(set(terms[key]).__contains__, span.terms), bool)
        slots.append(span.slots[np.repeat(fitting, span.counts)])
    return np.concatenate(slots)

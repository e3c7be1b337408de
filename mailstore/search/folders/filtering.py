"""Which of a folder's messages meet some criteria.

Each criterion is first answered without reading mail, which may leave it open for some messages.
Only those for which that leaves the whole answer open are then read.
"""

import asyncio
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from pyroaring import AbstractBitMap, BitMap

from mailstore.mail.model.criteria import (
    AllOf,
    Among,
    AnyOf,
    Between,
    BodyHolds,
    Criteria,
    Criterion,
    FieldHolds,
    HasAttachment,
    HasKeyword,
    HasWords,
    InFolder,
    InThread,
    Marked,
    Not,
    Substring,
    criteria_in,
)
from mailstore.mail.model.uids import UidIndex, bitmap_of
from mailstore.mail.storage.bitmaps import load_set
from mailstore.search.folders import substrings
from mailstore.search.folders.source import Source
from mailstore.search.folders.substrings import Bounds
from mailstore.search.query.language import phrase_of
from mailstore.search.text.syntax import Phrase, Word
from mailstore.search.text.tokens import HAS_ATTACHMENT

Mask = NDArray[np.bool_]


async def matching(source: Source, entries: UidIndex, criteria: Criteria, uids: BitMap) -> Mask:
    """For each entry. `uids` are those to search, of which some may have left the folder."""
    known: dict[Criterion, Bounds] = {}
    for criterion in criteria_in(criteria):
        known[criterion] = await _bounds(source, entries, criterion)
        await asyncio.sleep(0)  # each is quick, but there may be hundreds
    certain, possible = _combine(criteria, known, uids)
    if undecided := possible - certain:
        wanted = [
            criterion
            for criterion, bounds in known.items()
            if isinstance(criterion, Substring) and (bounds.possible - bounds.certain) & undecided
        ]
        numbers = entries.numbers[_among(entries.uids, undecided)].tolist()
        for each, held in (await substrings.read_for(source.snapshot, wanted, numbers)).items():
            settled = known[each].certain | _uids_of(entries, held)
            known[each] = Bounds(settled, settled)
        certain |= _combine(criteria, known, undecided).certain
    return _among(entries.uids, certain)


async def _bounds(source: Source, entries: UidIndex, criterion: Criterion) -> Bounds:
    """By UID."""
    match criterion:
        case FieldHolds() | BodyHolds():
            certain, possible = await substrings.look_up(await source.index(), criterion)
            uids = _uids_of(entries, certain)
            return Bounds(uids, uids | _uids_of(entries, possible - certain))
        case Among(given):
            return Bounds(BitMap(given), BitMap(given))
        case HasWords(text):
            mask = _among(entries.numbers, await source.having(phrase_of(text)))
        case HasAttachment():
            mask = _among(entries.numbers, await source.having(Phrase((Word(HAS_ATTACHMENT),))))
        case InFolder(folder):
            mask = _among(entries.numbers, await load_set(source.snapshot, folder))
        case InThread(part):
            threads = await source.threads(entries.numbers)
            meets = await matching(source, entries, part, bitmap_of(entries.uids))
            mask = np.isin(threads, threads[meets])
        case Marked(mark):
            mask = np.array([getattr(each, mark) for each in entries.palette], bool)[entries.flags]
        case HasKeyword(number):
            mask = np.array([number in f.keywords for f in entries.palette], bool)[entries.flags]
        case Between(quantity, least, most):
            values = (
                entries.modseqs
                if quantity == "modseq"
                else (await source.column(quantity, entries.numbers)).values
            )
            mask = np.ones(len(values), bool) if least is None else values >= least
            if most is not None:
                mask &= values <= most
    uids = bitmap_of(entries.uids[mask])
    return Bounds(uids, uids)


def _combine(criteria: Criteria, known: Mapping[Criterion, Bounds], uids: BitMap) -> Bounds:
    match criteria:
        case Not(part):
            certain, possible = _combine(part, known, uids)
            return Bounds(uids - possible, uids - certain)
        case AllOf(parts):
            certain = possible = uids
            for each in (_combine(part, known, uids) for part in parts):
                certain, possible = certain & each.certain, possible & each.possible
            return Bounds(certain.copy(), possible)
        case AnyOf(parts):
            certain = possible = BitMap()
            for each in (_combine(part, known, uids) for part in parts):
                certain, possible = certain | each.certain, possible | each.possible
            return Bounds(certain.copy(), possible)
        case _:
            return Bounds(uids & known[criteria].certain, uids & known[criteria].possible)


def _uids_of(entries: UidIndex, numbers: AbstractBitMap) -> BitMap:
    return bitmap_of(entries.uids[_among(entries.numbers, numbers)]) if numbers else BitMap()


def _among(values: NDArray[np.uint32], wanted: AbstractBitMap) -> Mask:
    members = np.frombuffer(wanted.to_array(), np.uint32)
    if np.array_equal(values[: len(members)], members):  # as when a whole folder is asked for
        return np.arange(len(values)) < len(members)
    return np.isin(values, members, assume_unique=True)

"""Finding a substring: what the index can tell, and what only reading a message can.

The fields that apps search most are columns of the index, and are matched there. For any other
text, a message that holds the substring has terms that hold its words. If it is one short word,
that settles it. Otherwise those messages are only *possible*, and have to be read.
"""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from pyroaring import BitMap

from mailstore.mail.model.criteria import BodyHolds, FieldHolds, Substring
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mime.message import Mail
from mailstore.mime.parse import parse
from mailstore.search.query.index import Index
from mailstore.search.storage.entries import batches, from_bodies
from mailstore.search.text import tokens, words
from mailstore.search.text.collation import casemap
from mailstore.search.text.header_keys import CUT, KEPT_FIELDS, comparable, readings
from mailstore.search.text.passages import further_passages, header_lines, is_trace_field
from mailstore.search.text.syntax import Phrase, Word
from mailstore.search.text.tokens import MAX_INFIX_BYTES, Zone

_LOOKED_UP = 4  # of a substring's words, the longest
_SELECTIVE_BYTES = 3  # a shorter word is inside so many terms that it rules little out
_READ_AT_ONCE = 256


class Bounds(NamedTuple):
    """The messages that match are all of the first, and some of the second, which holds it."""

    certain: BitMap
    possible: BitMap


async def look_up(index: Index, wanted: Substring) -> Bounds:
    """By message number, in the whole account."""
    if isinstance(wanted, BodyHolds):
        return await _in_text(index, wanted.text, Zone.ALL if wanted.or_header else Zone.BODY)
    if column := KEPT_FIELDS.get(wanted.name):
        return await _in_column(index, column, comparable(wanted.text).encode())
    named = await _with_term(index, tokens.field_term(wanted.name))
    if not wanted.text and len(wanted.name) < words.MAX_WORD_BYTES:
        return Bounds(named, named | await _with_term(index, tokens.OVERSIZED))
    if not is_trace_field(wanted.name):
        named &= (await _in_text(index, wanted.text, Zone.HEADER)).possible
    return Bounds(BitMap(), named | await _with_term(index, tokens.OVERSIZED))


async def read_for(
    snapshot: Snapshot, wanted: Sequence[Substring], numbers: Sequence[int]
) -> dict[Substring, BitMap]:
    """Which of those messages hold each. A message is read once, however many are wanted."""
    found = {each: BitMap() for each in wanted}
    for start in range(0, len(numbers), _READ_AT_ONCE):
        afresh = Snapshot(snapshot.store, snapshot.head)  # a snapshot keeps all that it has read
        records = await afresh.records(numbers[start : start + _READ_AT_ONCE])
        for batch in batches(records.values()):
            answers = await from_bodies(snapshot.store, batch, partial(_held_by_each, wanted))
            for record, held in zip(batch, answers, strict=True):
                for each in held:
                    found[each].add(record.number)
    return found


async def _in_column(index: Index, name: str, text: bytes) -> Bounds:
    if b"\n" in text:  # it parts one field from the next
        return Bounds(BitMap(), BitMap())
    certain = await index.find_in_column(name, text)
    return Bounds(certain, certain | await index.find_in_column(name, CUT))


async def _in_text(index: Index, text: str, zone: Zone) -> Bounds:
    possible = BitMap()
    possible.add_range(0, index.tail_numbers.stop)
    if not text:
        return Bounds(possible, possible)
    longest = sorted(tokens.infixes_of(text, zone), key=lambda each: -len(each.letters))
    chosen = [each for each in longest[:_LOOKED_UP] if len(each.letters) >= _SELECTIVE_BYTES]
    oversized, *having = await asyncio.gather(
        _with_term(index, tokens.OVERSIZED),
        *map(index.find_infix, chosen or longest[:1]),
    )
    for numbers in having:
        possible &= numbers
    is_one_word = text.isascii() and text.isalnum() and len(text) <= MAX_INFIX_BYTES
    return Bounds(possible if is_one_word else BitMap(), possible | oversized)


async def _with_term(index: Index, term: bytes) -> BitMap:
    numbers, _ = await index.find(Phrase((Word(term),)))
    return numbers


def _held_by_each(wanted: Sequence[Substring], raws: list[bytes | None]) -> list[list[Substring]]:
    return [_held_by(parse(raw), wanted) if raw else [] for raw in raws]


def _held_by(mail: Mail, wanted: Sequence[Substring]) -> list[Substring]:
    body, header = [], []
    if any(isinstance(each, BodyHolds) for each in wanted):
        body = [casemap(passage) for passage in (mail.text, *further_passages(mail))]
        names = [attachment.name or "" for attachment in mail.every_attachment()]
        header = [comparable(line) for line in header_lines(mail) + names]

    def holds(each: Substring) -> bool:
        in_field = comparable(each.text)
        if isinstance(each, FieldHolds):
            values = (value for name, value in mail.written_headers if name.lower() == each.name)
            return any(in_field in text for value in values for text in readings(each.name, value))
        text = casemap(each.text).replace("\r", "")
        return any(text in passage for passage in body) or (
            each.or_header and any(in_field in line for line in header)
        )

    return list(filter(holds, wanted))

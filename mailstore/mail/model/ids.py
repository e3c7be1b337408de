"""The ids that the outside sees.

Numbers are dense, so every account has a message 1. An id therefore starts with a mark of its
account, and one from another account finds nothing, in place of the wrong thing.

A restore hands out the numbers of lost mail again. So each recovery adds an era to the head's
epoch: a new mark, and the numbers from which it applies. An id that was lost finds nothing either.
"""

import re
import secrets
from typing import NamedTuple

from mailstore.errors import InvalidRequest, NotFound, StateTooOld, UnknownId
from mailstore.mail.model.values import BUILT_IN, FIRST_OWN, Head

_BUILT_IN_IDS = {number: collection.name.lower() for number, collection in BUILT_IN.items()}
_BUILT_IN_NUMBERS = {name: number for number, name in _BUILT_IN_IDS.items()}
_NUMBER = re.compile(r"[1-7][0-9a-f]{7}|[1-9a-f][0-9a-f]{0,6}")  # fits an `int` column
_STATE = re.compile(r"([0-9a-f]+)-([0-9]{1,18})")
_PLAIN_WORDS = {"thread": "conversation", "collection": "folder or tag", "upload": "uploaded file"}

_DIGITS = 8  # of the first epoch, and of each field of an era


class _Era(NamedTuple):
    mark: str
    first_message: int  # threads are numbered after messages
    first_collection: int


def next_epoch(head: Head) -> str:
    return f"{head.epoch}{secrets.token_hex(4)}{head.next_message:08x}{head.next_collection:08x}"


class Ids:
    __slots__ = ("_eras", "_mark")

    def __init__(self, account: str, epoch: str = "") -> None:
        self._mark = account[:_DIGITS]
        fields = [epoch[at : at + _DIGITS] for at in range(_DIGITS, len(epoch), _DIGITS)]
        self._eras = [  # the latest first
            _Era(fields[at], int(fields[at + 1], 16), int(fields[at + 2], 16))
            for at in reversed(range(0, len(fields), 3))
        ]

    def message(self, number: int) -> str:
        return f"m{self._message_mark(number)}{number:x}"

    def thread(self, number: int) -> str:
        return f"t{self._message_mark(number)}{number:x}"

    def collection(self, number: int) -> str:
        return _BUILT_IN_IDS.get(number) or f"c{self._collection_mark(number)}{number:x}"

    def find_message(self, id: str) -> int | None:
        number = number_in(id[1 + _DIGITS :])
        return number if number and self.message(number) == id else None

    def find_thread(self, id: str) -> int | None:
        number = number_in(id[1 + _DIGITS :])
        return number if number and self.thread(number) == id else None

    def find_collection(self, id: str) -> int | None:
        number = number_in(id[1 + _DIGITS :])
        is_own = number and number >= FIRST_OWN and self.collection(number) == id
        return number if is_own else _BUILT_IN_NUMBERS.get(id)

    def message_number(self, id: str) -> int:
        return _found(self.find_message(id), "message", id)

    def thread_number(self, id: str) -> int:
        return _found(self.find_thread(id), "thread", id)

    def collection_number(self, id: str) -> int:
        return _found(self.find_collection(id), "collection", id)

    def _message_mark(self, number: int) -> str:
        for era in self._eras:
            if number >= era.first_message:
                return era.mark
        return self._mark

    def _collection_mark(self, number: int) -> str:
        for era in self._eras:
            if number >= era.first_collection:
                return era.mark
        return self._mark


def number_in(digits: str) -> int | None:
    return int(digits, 16) if _NUMBER.fullmatch(digits) else None


def missing(thing: str, id: str) -> NotFound:
    words = _PLAIN_WORDS.get(thing, thing)
    return UnknownId(f"There is no such {words}. It may have been deleted.", id[:64])


def _found(number: int | None, thing: str, id: str) -> int:
    if number is None:
        raise missing(thing, id)
    return number


def seq_of(state: str, head: Head) -> int:
    """The commit that `state` names in the history that leads to `head`."""
    seq = seq_in(state, head.epoch)
    if seq > head.seq:
        raise _unknown_state()
    return seq


def seq_in(state: str, epoch: str) -> int:
    match = _STATE.fullmatch(state)
    if match is None:
        raise InvalidRequest(f"{state[:64]!r} is not a state.")
    if match[1] != epoch:
        raise _unknown_state()
    return int(match[2])


def _unknown_state() -> StateTooOld:
    return StateTooOld("That state is not in this account's history. Load the lists afresh.")

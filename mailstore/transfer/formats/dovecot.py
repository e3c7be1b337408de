"""`dovecot-uidlist`, in which Dovecot keeps the UIDs of a Maildir, and any UIDLs that it saved."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from mailstore.mail.model.uids import MAX_UID

UID_LIST = "dovecot-uidlist"
MAX_BYTES = 2**28

_NUMBER = r"([1-9][0-9]{0,9})"
_FIRST_HEADER = re.compile(rf"1 {_NUMBER} {_NUMBER}")
_FIRST_RECORD = re.compile(rf"{_NUMBER}() ([^:]+).*")
_RECORD = re.compile(rf"{_NUMBER}((?: [A-Z]\S*)*) :([^:]+).*")
_FIELD = re.compile(r" ([A-Z])(\S*)")


@dataclass(frozen=True, slots=True)
class UidList:
    uid_validity: int
    uid_next: int
    messages: Mapping[str, tuple[int, str]]  # UID and UIDL, by the unique part of a file's name


def read_uid_list(data: bytes) -> UidList | None:
    """Of version 3 or 1. None if it is damaged, since a wrong UID is worse than a new one."""
    # A last line without its end is one that Dovecot is still writing.
    header, *lines = data.decode(errors="surrogateescape").rpartition("\n")[0].split("\n")
    fields = dict(_FIELD.findall(header))
    first = _FIRST_HEADER.fullmatch(header)
    numbers = first.groups() if first else (fields.get("V", ""), fields.get("N", ""))
    if not (first or header.startswith("3 ")) or not all(re.fullmatch(_NUMBER, n) for n in numbers):
        return None
    messages, last = {}, 0
    for line in lines:
        record = (_FIRST_RECORD if first else _RECORD).fullmatch(line)
        if record is None or int(record[1]) <= last:
            return None
        last = int(record[1])
        messages[record[3]] = (last, dict(_FIELD.findall(record[2])).get("P", ""))
    # Dovecot appends records without rewriting the header.
    uid_validity, uid_next = int(numbers[0]), max(int(numbers[1]), last + 1)
    is_valid = max(uid_validity, uid_next) <= MAX_UID
    return UidList(uid_validity, uid_next, messages) if is_valid else None

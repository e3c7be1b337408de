"""Quotas as spreadsheets show them: `2 GB`, `1,5 GB`, `1 024 MiB`, or a bare number."""

import re
from decimal import Decimal

from mailstore.accounts.model import checked_quota
from mailstore.errors import InvalidRequest

UNITS = dict.fromkeys(["b", "byte", "bytes"], 1) | {
    f"{letter}{suffix}": base**power
    for power, letter in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("o", 1000), ("ib", 1024))  # o: octets
}

_NO_LIMIT = ("none", "unlimited", "no limit")
_AMOUNT = re.compile(r"([0-9][0-9.,]{0,30})([a-z]*)")
_PLAIN = re.compile(r"[0-9]+([.,][0-9]+)?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?")
_LEAST_BARE_BYTES = 1_000_000  # nobody means a mailbox of 2,048 bytes


def parse_quota(text: str, column_unit: str | None) -> int | None:
    """In bytes. None is no limit, and so is 0, as it is to Dovecot."""
    if text.lower() in _NO_LIMIT:
        return None
    shown = f"The quota {text[:30]!r}"
    match = _AMOUNT.fullmatch(re.sub(r"[\s'’]", "", text.lower()))
    if not match or (match[2] and match[2] not in UNITS):
        raise InvalidRequest(f"{shown} is not a size such as 500 MB or 2 GiB.")
    number, unit = _number(match[1], shown), match[2] or column_unit
    if not unit and 0 < number < _LEAST_BARE_BYTES:
        raise InvalidRequest(f"{shown} has no unit. Add one, or name the column 'Quota (MB)'.")
    return checked_quota(int(number * UNITS[unit or "b"]) if number else None)


def _number(digits: str, shown: str) -> Decimal:
    plain, grouped = _PLAIN.fullmatch(digits), _GROUPED.fullmatch(digits)
    if plain and grouped:
        raise InvalidRequest(
            f"{shown} is ambiguous: {grouped[1]!r} may mark thousands or decimals. "
            "Write it without one, in a smaller unit if need be."
        )
    if not (plain or grouped):
        raise InvalidRequest(f"{shown} is not a number.")
    return Decimal((digits.replace(grouped[1], "") if grouped else digits).replace(",", "."))

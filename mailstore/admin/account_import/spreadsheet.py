"""A table of accounts, as a spreadsheet or a database saves it in text."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from mailstore.accounts.hashes import foreign_hashes
from mailstore.accounts.model import AccountSettings, checked_name
from mailstore.admin.account_import.lines import Defaults, Listed, Outcome, Result
from mailstore.admin.account_import.quotas import UNITS, parse_quota
from mailstore.errors import InvalidRequest

_HEADINGS = {  # in lower case, with nothing but their letters
    "address": "address email emailaddress mail mailaddress primaryemail",
    "user": "user username login account mailbox",
    "domain": "domain",
    "name": "name fullname displayname realname gecos",
    "first name": "firstname givenname",
    "last name": "lastname surname familyname",
    "password": "password passwd",
    "hash": "passwordhash hash",
    "quota": "quota",
    "suspended": "suspended disabled nologin",
    "active": "active enabled",
}
_COLUMNS = {word: column for column, words in _HEADINGS.items() for word in words.split()}
_TITLE_LINES = 20  # that may come before the header
_TRUTHS = dict.fromkeys(["1", "yes", "y", "true", "t", "x"], True)
_TRUTHS |= dict.fromkeys(["0", "no", "n", "false", "f"], False)
_NULLS = ("", "NULL", "\\N")  # as databases export them
# Hex or base64 of the length of MD5, SHA-1, SHA-256 or SHA-512.
_LIKE_A_DIGEST = re.compile(
    r"[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{128}"
    r"|[0-9a-z+/]{22}==|[0-9a-z+/]{27}=|[0-9a-z+/]{43}=|[0-9a-z+/]{86}==",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    delimiter: str
    headings: Sequence[str]

    @property
    def columns(self) -> list[str | None]:
        return [_meaning(heading)[0] for heading in self.headings]

    @property
    def known(self) -> int:
        return len(set(self.columns) - {None})

    @property
    def ignored(self) -> list[str]:
        return [each.strip() for each in self.headings if each.strip() and not _meaning(each)[0]]

    @property
    def quota_unit(self) -> str | None:
        return next((unit for _, unit in map(_meaning, self.headings) if unit), None)


def find_header(lines: Sequence[str]) -> Header | None:
    """The line near the top that, with some delimiter, names the most columns."""
    stated = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE) if lines else None
    delimiters = stated[1] if stated else ",;\t|"
    candidates = (
        Header(
            number, delimiter, next(csv.reader([line[:10_000].strip("\r\n")], delimiter=delimiter))
        )
        for (number, line), delimiter in product(enumerate(lines[:_TITLE_LINES], 1), delimiters)
    )
    headers = [each for each in candidates if {"address", "user"} & set(each.columns)]
    return max(headers, key=lambda each: each.known, default=None)


def read(lines: Sequence[str], header: Header, defaults: Defaults) -> Iterator[Listed | Outcome]:
    columns = header.columns
    if twice := [column for column in columns if column and columns.count(column) > 1]:
        raise InvalidRequest(f"Line {header.line} has two columns for the {twice[0]}. Remove one.")
    for number, cells in _rows(lines, header):
        try:
            if cells is None:
                raise InvalidRequest("A quotation mark is not closed, or text follows it.")
            if any(cell.strip() for cell in cells[len(columns) :]):
                raise InvalidRequest(
                    "There are more cells than headings. "
                    f"Put a value with {header.delimiter!r} in quotation marks."
                )
            if cells != header.headings and any(cell.strip() for cell in cells):
                row = {k: v for k, v in zip(columns, cells, strict=False) if k}
                yield _listed(number, row, header, defaults)
        except InvalidRequest as error:
            yield Outcome(number, Result.BAD, str(error))


def _meaning(heading: str) -> tuple[str | None, str | None]:
    """The column, and the unit in a heading such as `Quota (MB)`."""
    letters = re.sub(r"[\W_]", "", heading.lower())
    if letters.startswith("quota") and (unit := letters[5:].removeprefix("in")) in UNITS:
        return "quota", unit
    return _COLUMNS.get(letters), None


def _rows(lines: Sequence[str], header: Header) -> Iterator[tuple[int, list[str] | None]]:
    """A row that cannot be read is None, and costs only its first line."""
    is_spaced = any(heading.startswith(" ") for heading in header.headings)
    at = header.line
    while at < len(lines):
        rest = (lines[index] for index in range(at, len(lines)))
        reader = csv.reader(
            rest, delimiter=header.delimiter, skipinitialspace=is_spaced, strict=True
        )
        try:
            yield at + 1, next(reader)
            at += reader.line_num
        except csv.Error:
            yield at + 1, None
            at += 1


def _listed(number: int, row: dict[str, str], header: Header, defaults: Defaults) -> Listed:
    cells = {k: " ".join(v.split()) for k, v in row.items() if v.strip() not in _NULLS}
    user = cells.get("address" if "address" in header.columns else "user", "")
    address = Defaults(cells.get("domain", defaults.domain)).address(user)
    name = cells.get("name") or f"{cells.get('first name', '')} {cells.get('last name', '')}"
    settings = AccountSettings(
        name=checked_name(name),
        suspended=_truth(cells.get("suspended", "no")) or not _truth(cells.get("active", "yes")),
    )
    if "quota" in cells:
        settings["quota"] = parse_quota(cells["quota"], header.quota_unit)
    if "hash" in cells and "password" in cells:
        raise InvalidRequest("There is both a password and a hash. Empty one of the cells.")
    if "hash" in cells:
        scheme = defaults.scheme or "CRYPT"
        settings["password_hash"] = foreign_hashes.with_scheme(cells["hash"], scheme)
    elif "password" in cells:
        settings["password_hash"] = _password(row["password"], defaults.scheme)
    return Listed(number, address, settings)


def _password(cell: str, scheme: str | None) -> str:
    """Databases call the column of hashes `password` too, and a hash must not become one."""
    text = cell.strip()
    if scheme is None and _LIKE_A_DIGEST.fullmatch(text):
        raise InvalidRequest(
            "The password may be a hash. Say which with --scheme, such as PLAIN-MD5 or PLAIN."
        )
    scheme = scheme or ("CRYPT" if foreign_hashes.names_its_scheme(text) else "PLAIN")
    if foreign_hashes.is_plain(scheme) and not text.startswith("{") and text != cell:
        raise InvalidRequest(
            "The password begins or ends with a space. Remove it, or put {PLAIN} before it all."
        )
    return foreign_hashes.with_scheme(cell if cell.startswith("{PLAIN}") else text, scheme)


def _truth(text: str) -> bool:
    if text.lower() not in _TRUTHS:
        raise InvalidRequest("Whether the account is active or suspended must be yes or no.")
    return _TRUTHS[text.lower()]

"""What is read from a line of a file, and what became of it."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import webencodings

from mailstore.accounts.addresses import canonical
from mailstore.accounts.model import AccountSettings
from mailstore.errors import InvalidRequest

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Result(StrEnum):
    ACCOUNT = "accounts"
    HASH = "refreshed_hashes"
    DOMAIN = "domains"
    ALIAS = "aliases"
    GROUP = "groups"
    FORWARD = "forwards"
    UNCHANGED = "unchanged"
    BAD = "bad_lines"


@dataclass(frozen=True, slots=True)
class Outcome:
    line: int
    result: Result
    remark: str = ""  # for the operator to read


@dataclass(frozen=True, slots=True)
class Listed:
    """An account as a file describes it."""

    line: int
    address: str
    settings: AccountSettings = field(repr=False)


@dataclass(frozen=True, slots=True)
class Defaults:
    domain: str | None = None  # of a name without one
    scheme: str | None = None  # of a password without one

    def address(self, name: str) -> str:
        """No error quotes `name`: on a broken line it may be a password."""
        if not name:
            raise InvalidRequest("There is no address.")
        if "@" not in name and not self.domain:
            raise InvalidRequest("The name has no domain. Give one with --domain.")
        try:
            return canonical(name if "@" in name else f"{name}@{self.domain}")
        except InvalidRequest:
            raise InvalidRequest("The address is not one such as ada@example.com.") from None


def read_lines(path: Path, encoding: str) -> list[str]:
    """With their ends. A byte order mark overrules `encoding`."""
    data = path.read_bytes()
    try:
        text, _ = webencodings.decode(data, encoding, errors="strict")
    except LookupError:
        raise InvalidRequest(f"{encoding!r} is not an encoding such as windows-1252.") from None
    except UnicodeDecodeError as error:
        line = len((data[: error.start] + b".").splitlines())
        raise InvalidRequest(
            f"Line {line} of {path} is not {encoding}. Save the file as UTF-8, "
            "or name its encoding, as in --encoding windows-1252."
        ) from None
    if "\0" in text:
        raise InvalidRequest(
            f"{path} is not plain text. Save a workbook as CSV; "
            "for UTF-16 without a byte order mark, add --encoding utf-16le."
        )
    return _LINE.findall(text)

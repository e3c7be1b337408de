"""Postfix's table of virtual aliases, as virtual(5) describes it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mailstore.accounts.addresses import canonical, canonical_alias
from mailstore.admin.account_import.lines import Defaults, Outcome, Result
from mailstore.errors import InvalidRequest


@dataclass(frozen=True, slots=True)
class Entry:
    line: int
    key: str  # an address, `@domain` for the rest of a domain, or a domain that is declared
    targets: tuple[str, ...]  # addresses; or one `@domain`, if the key is one too

    @property
    def domain(self) -> str:
        return self.key.rpartition("@")[2]


def read(lines: Sequence[str], defaults: Defaults) -> Iterator[Entry | Outcome]:
    first: dict[str, int] = {}
    for number, text in _logical_lines(lines):
        try:
            entry = _entry(number, text, defaults)
            if (earlier := first.setdefault(entry.key, number)) != number:
                raise InvalidRequest(f"{entry.key} is on line {earlier} too, which is used.")
            yield entry
        except InvalidRequest as error:
            yield Outcome(number, Result.BAD, str(error))


def _logical_lines(lines: Sequence[str]) -> list[tuple[int, str]]:
    """A line that begins with a space continues the one before, even across comments."""
    joined: list[tuple[int, str]] = []
    for number, line in enumerate(lines, 1):
        if text := re.sub(r"(^|\s)#.*", "", line).strip():
            if line[0].isspace() and joined:
                joined[-1] = (joined[-1][0], f"{joined[-1][1]} {text}")
            else:
                joined.append((number, text))
    return joined


def _entry(number: int, text: str, defaults: Defaults) -> Entry:
    key, *names = re.split(r"[\s,]+", text.rstrip(", \t"))
    if key.startswith("/"):
        raise InvalidRequest("A regular expression cannot be imported. List its addresses.")
    if not names:
        raise InvalidRequest("There is no target.")
    if _declares_a_domain(key, names, defaults):
        return Entry(number, canonical_alias(f"@{key}")[1:], ())
    key = canonical_alias(key) if "@" in key else defaults.address(key)
    if names[0].startswith("@") and key.startswith("@"):
        if len(names) > 1:
            raise InvalidRequest("A domain can be the alias of one other, and of nothing else.")
        return Entry(number, key, (canonical_alias(names[0]),))
    if names[0].startswith("@"):  # the same name in that domain
        names[0] = key.rpartition("@")[0] + names[0]
    return Entry(number, key, tuple(dict.fromkeys(_target(name, defaults) for name in names)))


def _declares_a_domain(key: str, names: Sequence[str], defaults: Defaults) -> bool:
    """As `example.com anything` does. With --domain, `ada.lovelace ada` has the same form."""
    if "@" in key or "." not in key or any("@" in name for name in names):
        return False
    if defaults.domain and names[0].lower() not in ("anything", "domain", "ok", "virtual", key):
        raise InvalidRequest(
            f"{key} may be a domain or a name. Write '{key} anything', or whole addresses."
        )
    return True


def _target(name: str, defaults: Defaults) -> str:
    if name.lstrip('"').startswith(("|", "/", ":include:")):
        raise InvalidRequest("Mail cannot go to a command or a file.")
    return canonical(name.strip("<>")) if "@" in name else defaults.address(name)

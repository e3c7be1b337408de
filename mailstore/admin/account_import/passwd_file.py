"""Dovecot's passwd-file: `user:password:uid:gid:gecos:home:shell:extra fields`."""

import re
from collections.abc import Iterator, Sequence

from mailstore.accounts.hashes import foreign_hashes
from mailstore.accounts.model import AccountSettings, checked_name, checked_quota
from mailstore.admin.account_import.lines import Defaults, Listed, Outcome, Result
from mailstore.errors import InvalidRequest

_NO_PASSWORD = ("", "*", "x")
_SIZE = re.compile(r"([0-9]{1,20})(?:(b)|([kmgt])(?:i?b)?)?", re.IGNORECASE | re.ASCII)


def is_one(lines: Sequence[str]) -> bool:
    return any(re.match(r"[^\s,;:\"#]+:\S", line) for line in lines)


def read(lines: Sequence[str], defaults: Defaults) -> Iterator[Listed | Outcome]:
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                yield _listed(number, line.rstrip("\r\n"), defaults)
            except InvalidRequest as error:
                yield Outcome(number, Result.BAD, str(error))


def _listed(number: int, line: str, defaults: Defaults) -> Listed:
    if ":" not in line:
        raise InvalidRequest("There is no colon, as in user:password.")
    user, password, _, _, gecos, _, _, extra, *_ = [*line.split(":", 7), *[""] * 6]
    address = defaults.address(user.strip())
    fields = dict(each.removeprefix("userdb_").partition("=")[::2] for each in extra.split())
    # `passwd -l` locks an account by putting ! before its hash. A plain password may begin so too.
    is_locked = password.startswith("!") and not foreign_hashes.is_plain(defaults.scheme or "")
    settings = AccountSettings(name=_name(gecos), suspended=is_locked or "nologin" in fields)
    if (password := password.lstrip("!") if is_locked else password) not in _NO_PASSWORD:
        settings["password_hash"] = foreign_hashes.with_scheme(password, defaults.scheme or "CRYPT")
    if (quota := _quota(fields)) is not None:
        settings["quota"] = checked_quota(quota or None)
    return Listed(number, address, settings)


def _name(gecos: str) -> str:
    """`adduser` follows the name with a room and two telephones. One comma is part of a name."""
    return checked_name(gecos.split(",")[0] if gecos.count(",") > 1 else gecos.rstrip(","))


def _quota(fields: dict[str, str]) -> int | None:
    """0 is no limit. Rules for single folders and for the number of messages are passed over."""
    if "quota_storage_size" in fields:  # Dovecot 2.4
        return _size(fields["quota_storage_size"], 1)
    quota = None
    for name, rule in fields.items():
        if re.fullmatch("quota_rule[0-9]*", name) and rule.startswith("*:"):
            for limit in rule.split(":")[1:]:
                kind, _, size = limit.partition("=")
                if kind in ("storage", "bytes"):
                    quota = _size(size, 1024 if kind == "storage" else 1)
    return quota


def _size(text: str, bare_unit: int) -> int:
    if text == "unlimited":
        return 0
    if not (match := _SIZE.fullmatch(text)):
        raise InvalidRequest(f"The quota {text[:30]!r} is not a size such as 500M or 2G.")
    letter = (match[2] or match[3] or "").lower()
    return int(match[1]) * (1 << 10 * "bkmgt".index(letter) if letter else bare_unit)

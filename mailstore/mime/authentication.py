"""What a mail server found of SPF, DKIM and DMARC: its Authentication-Results (RFC 8601).

Anyone can write that field. Only the topmost is read, since a server puts its own above those that
came with the message, and the caller must know that the message came straight from that server.
"""

import re
from dataclasses import dataclass

from mailstore.mime.message import Mail

MAX_CHARACTERS = 16 * 1024

_TOKEN = re.compile(r'"[^"]*+"|[();=]|[^\s"();=]++|"')
_SERVER = re.compile(r"\s*+([\w.-]++)")
_DMARC_FAILURE = re.compile(r";\s*dmarc=fail\b")
_DOMAIN_PROPERTIES = {
    "spf": ("smtp.mailfrom", "smtp.helo"),
    "dkim": ("header.d", "header.i"),
    "dmarc": ("header.from",),
}


@dataclass(frozen=True, slots=True)
class Check:
    result: str  # such as pass, fail or none
    domain: str | None  # that it is about


@dataclass(frozen=True, slots=True)
class Authentication:
    server: str
    spf: Check | None
    dkim: tuple[Check, ...]  # one for each signature
    dmarc: Check | None


def is_checked_by(mail: Mail, authserv_id: str) -> bool:
    found = authentication_of(mail)
    return found is not None and found.server == authserv_id.lower()


def authentication_of(mail: Mail) -> Authentication | None:
    value = mail.written_header("authentication-results")
    server, *results = _statements(value) or [[]]
    if not server:
        return _failure_in(value.lower())
    spf, dkim, dmarc = (_checks(method, results) for method in _DOMAIN_PROPERTIES)
    return Authentication(server[0], spf[0] if spf else None, dkim, dmarc[0] if dmarc else None)


def failed_dmarc(mail: Mail) -> bool:
    """Whichever server says so, as in imported mail: nobody gains by forging a failure."""
    found = authentication_of(mail)
    return bool(found and found.dmarc and found.dmarc.result == "fail")


def _failure_in(unreadable: str) -> Authentication | None:
    """Or a forger could hide the failure, by an address that makes the field unreadable."""
    server = _SERVER.match(unreadable[:MAX_CHARACTERS])
    if server and _DMARC_FAILURE.search(unreadable):
        return Authentication(server[1], None, (), Check("fail", None))
    return None


def _statements(value: str) -> list[list[str]]:
    """The words between semicolons, in lower case, without comments or quotation marks.

    Servers repeat the sender's own words, even in comments, and are careless in escaping them. So
    quotation marks hold in a comment too, and a field that needs an escape, or does not balance,
    gives nothing. Otherwise an address could close its comment and add a result.
    """
    if len(value) > MAX_CHARACTERS or "\\" in value:
        return []
    statements: list[list[str]] = [[]]
    depth = 0
    for token in _TOKEN.findall(value.lower()):
        if token == '"' or (token == ")" and not depth):
            return []
        if token in ("(", ")"):
            depth += 1 if token == "(" else -1
        elif token == ";" and not depth:
            statements.append([])
        elif not depth:
            statements[-1].append(token)
    return [] if depth else [_joined(tokens) for tokens in statements]


def _joined(tokens: list[str]) -> list[str]:
    """Makes one word of `name = value`, and of a quoted local part and its domain."""
    words: list[str] = []
    for before, token in zip(["", *tokens], tokens, strict=False):
        if words and ("=" in (before, token) or token.startswith("@")):
            words[-1] += token.strip('"')
        else:
            words.append(token.strip('"'))
    return words


def _checks(method: str, statements: list[list[str]]) -> tuple[Check, ...]:
    checks = []
    for first, *rest in filter(None, statements):
        name, _, result = first.partition("=")
        if name.partition("/")[0] == method and result.isalpha():
            properties = dict(word.partition("=")[::2] for word in reversed(rest))
            about = next(filter(None, map(properties.get, _DOMAIN_PROPERTIES[method])), "")
            checks.append(Check(result, about.rpartition("@")[2] or None))
    return tuple(checks)

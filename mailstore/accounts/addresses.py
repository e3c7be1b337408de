"""The one spelling under which an address is stored: lower case, NFC, its domain in Unicode."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache

import idna

from mailstore.errors import InvalidRequest

# RFC 5321 section 4.5.3.1, in bytes.
MAX_LOCAL_PART = 64
MAX_ADDRESS = 254

# RFC 5322's dot-atom, which RFC 6532 opens to everything beyond ASCII.
_ATOM = r"[a-z0-9!#$%&'*+/=?^_`{|}~\x80-\U0010ffff-]+"
_DOT_ATOM = re.compile(rf"{_ATOM}(\.{_ATOM})*")


def canonical(address: str) -> str:
    local, _, domain = address.strip(" ").rpartition("@")
    with suppress(UnicodeError):
        if _is_local_part(local := _folded(local)):
            spelled = f"{local}@{_domain(domain)}"
            if len(spelled.encode()) <= MAX_ADDRESS:
                return spelled
    raise InvalidRequest(f"{_shown(address)} is not an address such as ada@example.com.")


def canonical_alias(alias: str) -> str:
    """An alias is an address, or `@domain`."""
    if not alias.startswith("@"):
        return canonical(alias)
    try:
        return f"@{_domain(alias[1:])}"
    except UnicodeError:
        raise InvalidRequest(f"{_shown(alias)} is not a domain such as @example.com.") from None


def canonical_domain(name: str) -> str:
    try:
        return _domain(name.strip(" "))
    except UnicodeError:
        raise InvalidRequest(f"{_shown(name)} is not a domain such as example.com.") from None


def domain_of(address: str) -> str:
    """Of a canonical address or alias."""
    return address.rpartition("@")[2]


def in_domain(address: str, domain: str) -> str:
    """The same local part, in that domain."""
    return f"{address.rpartition('@')[0]}@{domain}"


def matches(recipient: str) -> list[str]:
    """What would take mail for `recipient`, best first: itself, itself less `+suffix`, `@domain`.

    Other hosts choose the recipient, so anything may come, and what is no address has no match.
    """
    local, _, domain = recipient.rpartition("@")
    if not local:
        return []
    try:
        domain = _domain(domain)
    except UnicodeError:
        return []
    local = _folded(local)
    local_parts = dict.fromkeys([local, local.partition("+")[0]])
    return [*(f"{part}@{domain}" for part in local_parts if _is_local_part(part)), f"@{domain}"]


def _folded(local: str) -> str:
    return unicodedata.normalize("NFC", local.lower())


def _is_local_part(local: str) -> bool:
    return (
        local.isprintable()
        and len(local.encode()) <= MAX_LOCAL_PART
        and _DOT_ATOM.fullmatch(local) is not None
    )


@lru_cache(1024)  # IDNA is slow, and every recipient passes through it
def _domain(domain: str) -> str:
    """Both `Bücher.example` and `xn--bcher-kva.example` give `bücher.example`."""
    if len(domain) > MAX_ADDRESS:
        raise UnicodeError("domain too long")
    return idna.decode(idna.encode(domain, uts46=True)).removesuffix(".")


def _shown(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:80]}…")

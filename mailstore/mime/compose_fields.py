"""Header fields for mail that is written here.

Whatever text goes in, one field comes out: control characters become spaces, and what is not
plain ASCII is encoded. Only an address can be refused, since it has no encoded form.
"""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

import idna

from mailstore.errors import InvalidRequest
from mailstore.mime.message import Address

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_ATOM = r"[^\x00-\x20\x7f-\x9f\s()<>\[\]:;@\\,.\"]+"  # RFC 6532 section 3.2 adds all of Unicode
_LOCAL_PART = re.compile(rf'{_ATOM}(?:\.{_ATOM})*|"[ !#-;=?A-\[\]-~]+"')
_LABEL = r"[A-Za-z0-9_](?:[A-Za-z0-9_-]{0,61}[A-Za-z0-9])?"
_DOMAIN = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9'-]+(?: [A-Za-z0-9'-]+)*")
_ID = re.compile(r"[!-;=?-~]{1,900}")
_MEDIA_TYPE = re.compile(r"[a-z0-9][\w.+-]{0,126}/[a-z0-9][\w.+-]{0,126}", re.ASCII)
_LONE_SPACE = re.compile(r"(?<! ) (?! )")
_WIDTH = 76
_LONGEST_LINE = 998  # RFC 5322 section 2.1.1


def one_line(text: str) -> str:
    return _CONTROLS.sub(" ", text).strip()


def wire_address(email: str) -> str:
    """`email` for a header or an envelope. It is ASCII unless its local part is not."""
    local, _, domain = email.strip(" ").rpartition("@")
    try:
        if not domain.isascii():
            domain = idna.encode(domain, uts46=True).decode()
        address = f"{local}@{domain}"
        fits = len(address.encode()) <= 254  # RFC 5321 section 4.5.3.1.3
    except UnicodeError:
        fits = False
    # Some readers would decode an encoded word here, and find another address in it.
    if not (fits and _LOCAL_PART.fullmatch(local) and _DOMAIN.fullmatch(domain)) or "=?" in local:
        raise InvalidRequest(f"{email[:100]!r} is not an e-mail address.")
    return address


def readable_address(email: str) -> str:
    """Undoes what `wire_address` does to an international domain."""
    local, _, domain = email.rpartition("@")
    try:
        return f"{local}@{idna.decode(domain)}" if "xn--" in domain else email
    except UnicodeError:
        return email


def media_type(content_type: str) -> str:
    """type/subtype without parameters. What is not one is plain bytes."""
    bare = content_type.partition(";")[0].strip().lower()
    return bare if _MEDIA_TYPE.fullmatch(bare) else "application/octet-stream"


def text_field(name: str, text: str) -> str:
    text = one_line(text)
    words = text.split(" ")
    plain = _is_plain(text) and all(0 < len(word) < _WIDTH for word in words)
    return _fold(name, words if plain else _encoded_words(text))


def literal_field(name: str, text: str) -> str:
    """Encoded only if it must be: a program may read it, and find no URL in an encoded word."""
    text = one_line(text)
    words = _LONE_SPACE.split(text)
    fits = all(len(name) + len(word) + 2 <= _LONGEST_LINE for word in words)
    return _fold(name, words if fits and _is_plain(text) else _encoded_words(text))


def address_field(name: str, addresses: Iterable[Address]) -> str:
    """Empty if there are no addresses."""
    words = _joined(map(_entry, addresses))
    return _fold(name, words) if words else ""


def draft_address_field(name: str, groups: Iterable[tuple[str | None, Sequence[Address]]]) -> str:
    """Those under None are in no group. What is no address yet is kept, as a name without one."""
    entries = []
    for group, addresses in groups:
        members = _joined([_draft_entry(each) for each in addresses])
        if group is not None:
            *first, last = _phrase(one_line(group) or "group")
            members = [*first, f"{last} :" if last.endswith("?=") else f"{last}:", *members]
            members[-1] += ";"
        entries.append(members)
    return _fold(name, words) if (words := _joined(entries)) else ""


def _draft_entry(address: Address) -> list[str]:
    try:
        return _entry(address)
    except InvalidRequest:
        return [*_phrase(one_line(f"{address.name or ''} {address.email}")), "<>"]


def _entry(address: Address) -> list[str]:
    phrase, email = one_line(address.name or ""), wire_address(address.email)
    return [*_phrase(phrase), f"<{email}>"] if phrase else [email]


def _joined(entries: Iterable[list[str]]) -> list[str]:
    words: list[str] = []
    for entry in filter(None, entries):
        if words:
            words[-1] += ","
        words += entry
    return words


def mailbox_field(name: str, address: Address) -> str:
    """With the quotes and angle brackets that `address_field` leaves out where it may."""
    phrase = one_line(address.name or "")
    words = _phrase(phrase) if phrase else []
    if words == [phrase]:
        words = [_quoted(phrase)]
    return _fold(name, [*words, f"<{wire_address(address.email)}>"])


def id_field(name: str, ids: Iterable[str]) -> str:
    """Leaves out ids that cannot be written, which other people's mail may hold."""
    words = [f"<{one}>" for one in ids if is_id(one)]
    return _fold(name, words) if words else ""


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def parameter(key: str, value: str) -> str:
    """To follow a field's value. RFC 2231 serves for what is long or not plain."""
    value = one_line(value)
    if _is_plain(value) and len(value) <= 60:
        return f";\r\n {key}={_quoted(value)}"
    pieces = [quote(piece, safe="") for piece in _pieces(value, 21)]
    if len(pieces) == 1:
        return f";\r\n {key}*=utf-8''{pieces[0]}"
    pieces[0] = f"utf-8''{pieces[0]}"
    return "".join(f";\r\n {key}*{index}*={piece}" for index, piece in enumerate(pieces))


def _is_plain(text: str) -> bool:
    return text.isascii() and "=?" not in text


def _phrase(name: str) -> list[str]:
    if not _is_plain(name) or len(name) > 400:
        # Python's own parser puts a space between the encoded words of a name, so a name that
        # fits a line is one word, though that may be longer than RFC 2047 likes.
        return _encoded_words(name, 600)
    return [name if _PLAIN_NAME.fullmatch(name) else _quoted(name)]


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _encoded_words(text: str, size: int = 39) -> list[str]:
    return [f"=?utf-8?b?{b64encode(piece).decode()}?=" for piece in _pieces(text, size)]


def _pieces(text: str, size: int) -> Iterator[bytes]:
    """UTF-8 in pieces of at most `size` bytes, cut between characters."""
    data, start = text.encode(), 0
    while start < len(data):
        end = start + size
        while end < len(data) and data[end] & 0xC0 == 0x80:
            end -= 1
        yield data[start:end]
        start = end


def _fold(name: str, words: Iterable[str]) -> str:
    lines = [f"{name}:"]
    for index, word in enumerate(words):
        if index and len(lines[-1]) + len(word) >= _WIDTH:
            lines.append("")
        lines[-1] += f" {word}"
    return "\r\n".join(lines) + "\r\n"

"""A message as the index sees it: its terms in order, with a space around each.

A term is a word of the text, or a word of a header followed by MARK and a letter for its field.
So a word's terms sort together, and one read finds it in every field.

The words of the fields that only an operator searches begin with a sign that no other word does.

IMAP searches more of a message than the query language does. Those terms begin with such a sign
too, and each is given once, since no phrase is looked for among them.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, Flag, auto
from functools import lru_cache
from hashlib import blake2b

from mailstore.mime.addresses import parse_addresses, spellings
from mailstore.mime.message import Address, Mail
from mailstore.search.text import words
from mailstore.search.text.files import documents_of
from mailstore.search.text.passages import is_trace_field, unshown_passages

# Raise this with any change to what `extract` gives. Every index is then built anew.
VERSION = 2

MARK = b"\x01"
GAP = b"|"  # takes up a position, so that no phrase runs from one field or address into the next
HAS_ATTACHMENT = b"+attachment"
HAS_DOCUMENT = b"+document"  # an attachment whose text can be searched
OVERSIZED = b"+oversized"  # the message has words that are not among its terms
_FIELD_NAME, _HEADER_WORD, _FURTHER_WORD, _OPERATOR_WORD = b":", b"%", b"#", b"="

# Past the first of these, only words that have not yet occurred are kept, and no phrases.
MAX_ORDERED_BYTES = 2 << 20
MAX_FURTHER_WORDS = 200_000
_MAX_HEADER_CHARACTERS = 64 << 10
# A long word of a header is given in pieces that overlap by this much, so one holds any infix.
MAX_INFIX_BYTES = words.MAX_WORD_BYTES // 2

_MAX_ROUTING_FIELDS = 20
_REMEMBERED_CHARACTERS = 200
_LIST_FIELDS = ("list-id", "list-post", "mailing-list")
_ROUTING_FIELDS = {*_LIST_FIELDS, "delivered-to"}

# A list's name is in angle brackets (RFC 2919, RFC 2369), or else bare, as in Mailing-List.
_BRACKETED_NAME = re.compile(r"<(?:mailto:)?([^\s<>?:/]+)", re.IGNORECASE)
_BARE_NAME = re.compile(r"[^\s<>;,]+[.@][^\s<>;,]+")
_PIECE = re.compile(r".{1,65536}\w{0,200}", re.DOTALL)


class Field(Enum):
    SUBJECT = b"s"
    FROM = b"f"
    TO = b"t"
    CC = b"c"
    BCC = b"b"
    REPLY_TO = b"o"
    FILENAME = b"n"
    LIST = b"l"
    DELIVERED_TO = b"d"

    @property
    def sign(self) -> bytes:
        """Begins its words. Without it, one's own name would find all that was ever delivered."""
        return _OPERATOR_WORD if self in (Field.LIST, Field.DELIVERED_TO) else b""


class Zone(Flag):
    HEADER = auto()
    BODY = auto()
    ALL = HEADER | BODY


@dataclass(frozen=True, slots=True)
class Infix:
    """Stands for every term of a zone that has these letters in it."""

    letters: bytes
    zone: Zone
    starts: bool = False  # they must be the first of their word,
    ends: bool = False  # or the last

    def is_in(self, term: bytes) -> bool:
        if self.letters not in term or term.startswith((b"+", b"<", b"@", _OPERATOR_WORD)):
            return False
        is_of_header = MARK in term or term.startswith((_FIELD_NAME, _HEADER_WORD))
        zone = Zone.HEADER if is_of_header else Zone.BODY
        word = word_of(term).lstrip(_HEADER_WORD + _FURTHER_WORD)
        if zone not in self.zone or self.letters not in word:
            return False
        return term.startswith(_FIELD_NAME) or (
            (not self.starts or word.startswith(self.letters))
            and (not self.ends or word.endswith(self.letters))
        )


def infixes_of(text: str, zone: Zone) -> list[Infix]:
    """A message that holds `text` has all of these. Where `text` parts two words, so does it."""
    found, is_ascii = words.split_uncut(text), text.isascii()
    return [
        Infix(
            word[:MAX_INFIX_BYTES],
            zone,
            starts=is_ascii and (place > 1 or not text[0].isalnum()),
            ends=is_ascii
            and (place < len(found) or not text[-1].isalnum())
            and len(word) <= MAX_INFIX_BYTES,
        )
        for place, word in enumerate(found, 1)
    ]


def tokenise(mail: Mail) -> bytes:
    """Pure, and linear in the size of the message."""
    kept: list[bytes] = [b""]
    size = 0
    further: dict[bytes, None] = {}
    for terms in _terms(mail):
        if size < MAX_ORDERED_BYTES:
            kept.append(terms)
            size += len(terms)
        elif len(further) < MAX_FURTHER_WORDS:
            further.update(dict.fromkeys(terms.split()))
        else:
            further[OVERSIZED] = None
            break
    kept += (b"%s %s" % (GAP, term) for term in further)
    return b" ".join([*kept, b""])


def tokenise_fields(mail: Mail) -> bytes | None:
    """The part of `tokenise` that the query language searches, apart from the body."""
    return _part(_field_terms(mail), mail)


def tokenise_body(mail: Mail) -> bytes | None:
    """The rest of what the query language searches."""
    return _part(_body_terms(mail, []), mail)


def _part(pieces: Iterable[bytes], mail: Mail) -> bytes | None:
    """None if the message may be so large that `tokenise` does not keep it all in order."""
    kept, size = [b""], words.MAX_WORD_BYTES * len(mail.headers)
    for terms in pieces:
        kept.append(terms)
        if (size := size + len(terms) + 1) > MAX_ORDERED_BYTES // 8:
            return None
    return b" ".join([*kept, b""])


def tokenise_texts(texts: Iterable[str]) -> bytes:
    """For the texts of a message's files."""
    pieces = (piece for text in texts for piece in (*_pieces(text), GAP))
    return b" ".join([b"", *pieces, b""])


def has_document(tokens: bytes) -> bool:
    return b" %b " % HAS_DOCUMENT in tokens


def address_word(address: str) -> bytes:
    """Stands for a whole address, which may be longer than a word."""
    return b"@" + _digest(address.casefold())


def subaddress_word(address: str) -> bytes:
    """Stands for an address with any `+suffix` (RFC 5233)."""
    return address_word(f"+{address}")


def message_id_word(message_id: str) -> bytes:
    return b"<" + _digest(message_id)


def field_term(name: str) -> bytes:
    """That of the messages which have such a header field."""
    return _FIELD_NAME + name.lower().encode()[: words.MAX_WORD_BYTES]


def word_of(term: bytes) -> bytes:
    return term.partition(MARK)[0]


def _digest(text: str) -> bytes:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest().encode()


def _terms(mail: Mail) -> Iterator[bytes]:
    """In pieces, each of one term or more with a space between them."""
    if header := _header_terms(mail):
        yield header
    yield from _field_terms(mail)
    yield from _body_terms(mail, list(filter(None, unshown_passages(mail))))


def _field_terms(mail: Mail) -> Iterator[bytes]:
    if mail.has_attachments:
        yield HAS_ATTACHMENT
    if mail.attachments and any(documents_of(mail)):
        yield HAS_DOCUMENT
    if mail.message_id:
        yield message_id_word(mail.message_id)
    yield from _field(Field.SUBJECT, mail.subject)
    for field, addresses in (
        (Field.FROM, [mail.sender] if mail.sender else []),
        (Field.TO, mail.to),
        (Field.CC, mail.cc),
        (Field.BCC, mail.bcc),
        (Field.REPLY_TO, mail.reply_to),
    ):
        for address in addresses:
            name, email = address.name or "", address.email
            is_short = len(name) + len(email) <= _REMEMBERED_CHARACTERS
            yield (_remembered_address if is_short else _address)(field, address)
    routing = [each for each in mail.headers if each[0].lower() in _ROUTING_FIELDS]
    for name, value in routing[:_MAX_ROUTING_FIELDS]:
        yield _routing_terms(name.lower(), value[: 2 * _REMEMBERED_CHARACTERS])
    for attachment in mail.every_attachment():
        yield from _field(Field.FILENAME, attachment.name or "")


def _body_terms(mail: Mail, unshown: list[str]) -> Iterator[bytes]:
    given, first = set[bytes](), b""
    for piece in _pieces(mail.text):
        if unshown:
            given.update(piece.split())
        first = first or b" %b " % piece
        yield piece
    for text in mail.further_texts():
        yield GAP
        for piece in _pieces(text):
            # Most HTML says just what the plain text does.
            if b" %b " % piece not in first:
                if unshown:
                    given.update(piece.split())
                yield piece
    for passage in unshown:
        for piece in _pieces(passage):
            if new := [word for word in dict.fromkeys(piece.split()) if word not in given]:
                given.update(new)
                yield _marked(b" ".join(new), _FURTHER_WORD)


def _address(field: Field, address: Address) -> bytes:
    terms, name = [], address.name or ""
    for email in spellings(address.email):
        terms.append(address_word(email) + MARK + field.value)
        local, _, domain = email.rpartition("@")
        if "+" in local:
            plain = f"{local.partition('+')[0]}@{domain}"
            terms.append(subaddress_word(plain) + MARK + field.value)
        terms += _field(field, f"{name} {email}")
        name = ""
    return b" ".join(terms)


_remembered_address = lru_cache(maxsize=2048)(_address)


@lru_cache(maxsize=512)
def _routing_terms(name: str, value: str) -> bytes:
    if name in _LIST_FIELDS:
        pieces = [address_word(each) + MARK + Field.LIST.value for each in _list_names(value)]
        pieces += _field(Field.LIST, value.replace("<mailto:", "<"))
    else:
        pieces = [_address(Field.DELIVERED_TO, each) for each in parse_addresses(value)]
    return b" ".join(pieces) or GAP


def _list_names(value: str) -> Iterator[str]:
    """Each list as an id and as an address, and its host."""
    for name in _BRACKETED_NAME.findall(value) or _BARE_NAME.findall(value):
        label, _, host = name.partition("@" if "@" in name else ".")
        if host:
            yield from (f"{label}.{host}", f"{label}@{host}", host)


def _header_terms(mail: Mail) -> bytes:
    terms = list(dict.fromkeys([field_term(name) for name, _ in mail.headers]))
    text = " ".join([value for name, value in mail.headers if not is_trace_field(name)])
    if len(text) > _MAX_HEADER_CHARACTERS:
        terms.append(OVERSIZED)
    if found := dict.fromkeys(words.split_uncut(text[:_MAX_HEADER_CHARACTERS])):
        if max(map(len, found)) > words.MAX_WORD_BYTES:
            found = dict.fromkeys(piece for word in found for piece in _overlapping(word))
        terms.append(_marked(b" ".join(found), _HEADER_WORD))
    return b" ".join(terms)


def _overlapping(word: bytes) -> list[bytes]:
    starts = range(0, max(len(word) - MAX_INFIX_BYTES, 1), MAX_INFIX_BYTES)
    return [word[at : at + words.MAX_WORD_BYTES] for at in starts]


def _field(field: Field, text: str) -> Iterator[bytes]:
    for piece in _pieces(text):
        yield _marked(piece, field.sign, MARK + field.value)
    yield GAP


def _marked(piece: bytes, sign: bytes, suffix: bytes = b"") -> bytes:
    """With `sign` before each of its words, and `suffix` after each."""
    return sign + piece.replace(b" ", b"%b %b" % (suffix, sign)) + suffix


def _pieces(text: str) -> Iterator[bytes]:
    """The words of a text, a little at a time, so that no call holds the GIL for long."""
    for piece in _PIECE.finditer(text):
        if found := words.spaced(piece[0]):
            yield found

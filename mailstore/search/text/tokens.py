"""A message as the index sees it: its terms in order, with a space around each.

A term is a word of the text, or a word of a header followed by MARK and a letter for its field.
So a word's terms sort together, and one read finds it in every field.
"""

import re
from collections.abc import Iterator
from enum import Enum
from hashlib import blake2b

from mailstore.mime.message import Mail
from mailstore.search.text import words

# Raise this with any change to the terms that a message gives. Every index is then built anew.
VERSION = 1

MARK = b"\x01"
GAP = b"|"  # takes up a position, so that no phrase runs from one field or address into the next
HAS_ATTACHMENT = b"+attachment"

# Past the first of these, only words that have not yet occurred are kept, and no phrases.
MAX_ORDERED_BYTES = 2 << 20
MAX_FURTHER_WORDS = 200_000

_PIECE = re.compile(r".{1,65536}\w{0,200}", re.DOTALL)


class Field(Enum):
    SUBJECT = b"s"
    FROM = b"f"
    TO = b"t"
    CC = b"c"
    OTHER_ADDRESS = b"o"
    FILENAME = b"n"


def tokenise(mail: Mail) -> bytes:
    """Pure, and linear in the size of the message."""
    kept: list[bytes] = [b""]
    size = 0
    further: dict[bytes, None] = {}
    for terms in _terms(mail):
        if size < MAX_ORDERED_BYTES:
            kept.append(b" ".join(terms))
            size += len(kept[-1])
        elif len(further) < MAX_FURTHER_WORDS:
            further.update(dict.fromkeys(terms))
        else:
            break
    kept += (b"%s %s" % (GAP, term) for term in further)
    return b" ".join([*kept, b""])


def address_word(address: str) -> bytes:
    """Stands for a whole address, which may be longer than a word."""
    return b"@" + _digest(address.casefold())


def message_id_word(message_id: str) -> bytes:
    return b"<" + _digest(message_id)


def word_of(term: bytes) -> bytes:
    return term.partition(MARK)[0]


def _digest(text: str) -> bytes:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest().encode()


def _terms(mail: Mail) -> Iterator[list[bytes]]:
    """Lists of terms, none of them empty."""
    if mail.has_attachments:
        yield [HAS_ATTACHMENT]
    if mail.message_id:
        yield [message_id_word(mail.message_id)]
    yield from _field(Field.SUBJECT, mail.subject)
    for field, addresses in (
        (Field.FROM, [mail.sender] if mail.sender else []),
        (Field.TO, mail.to),
        (Field.CC, mail.cc),
        (Field.OTHER_ADDRESS, mail.bcc + mail.reply_to),
    ):
        for address in addresses:
            yield [address_word(address.email) + MARK + field.value]
            yield from _field(field, f"{address.name or ''} {address.email}")
    for attachment in mail.attachments:
        yield from _field(Field.FILENAME, attachment.name or "")
    yield from _pieces(mail.text)


def _field(field: Field, text: str) -> Iterator[list[bytes]]:
    suffix = MARK + field.value
    for piece in _pieces(text):
        yield [word + suffix for word in piece]
    yield [GAP]


def _pieces(text: str) -> Iterator[list[bytes]]:
    """The words of a text, a little at a time, so that a huge one needs no huge list."""
    for piece in _PIECE.finditer(text):
        if found := words.split(piece[0]):
            yield found

"""Sort keys: bytes that compare as their rows should be listed by default.

Every key holds an *age*, nine bytes that put newer mail first and end in the message's number.
That makes keys unique, breaks ties, and lets a key name its row.
"""

import unicodedata
from enum import IntEnum

from mailstore.mail.model.values import MessageRecord

TEXT_BYTES = 64
AGE_BYTES = 9
LOWEST_KEY = b"\x00"
PAST_ALL_KEYS = b"\xff" * 16

_LATEST = (1 << 39) - 1  # with five bytes, that leaves as long before 1970 as after
_LARGEST = (1 << 32) - 1
# Letters whose accent Unicode does not take apart.
_STROKED = str.maketrans("øłđħı", "oldhi")


class Order(IntEnum):
    DATE = 0
    SENDER = 1
    RECIPIENT = 2
    SUBJECT = 3
    SIZE = 4
    CONVERSATION = 5

    @property
    def is_text(self) -> bool:
        """Text is stored ascending; dates and sizes descending."""
        return self in (Order.SENDER, Order.RECIPIENT, Order.SUBJECT)


VIEWS_PER_COLLECTION = 8


def view_of(collection: int, order: Order) -> int:
    return collection * VIEWS_PER_COLLECTION + order


def parts_of(view: int) -> tuple[int, Order]:
    collection, order = divmod(view, VIEWS_PER_COLLECTION)
    return collection, Order(order)


def message_keys(record: MessageRecord) -> tuple[bytes, ...]:
    """A message's key in each order but that of conversations."""
    fixed, woke_at = record.fixed, record.state.woke_at
    age = age_key(fixed.received_at, record.number)
    return (
        age_key(woke_at, record.number) if woke_at else age,
        fixed.sender + b"\x00" + age,
        fixed.recipient + b"\x00" + age,
        fixed.subject + b"\x00" + age,
        size_prefix(fixed.size) + age,
    )


def conversation_key(received_at: int, newest: int, thread: int) -> bytes:
    return age_key(received_at, newest) + thread.to_bytes(4)


def age_key(received_at: int, number: int) -> bytes:
    return ((_LATEST - received_at) << 32 | _LARGEST - number).to_bytes(AGE_BYTES)


def time_prefix(received_at: int) -> bytes:
    return (_LATEST - received_at).to_bytes(5)


def size_prefix(size: int) -> bytes:
    return (_LARGEST - min(size, _LARGEST)).to_bytes(4)


def message_of(key: bytes, order: Order) -> int:
    """The message that a key stands for: in a conversation's, the newest."""
    return _LARGEST - int.from_bytes(key[5:9] if order is Order.CONVERSATION else key[-4:])


def thread_of(key: bytes) -> int:
    return int.from_bytes(key[-4:])


def time_of(key: bytes) -> int:
    return _LATEST - int.from_bytes(key[:5])


def size_of(key: bytes) -> int:
    return _LARGEST - int.from_bytes(key[:4])


def text_of(key: bytes) -> str:
    return key[: -AGE_BYTES - 1].decode(errors="ignore")  # the cut may fall inside a character


def sort_text(text: str) -> bytes:
    """The start of `text`, without case or accents."""
    text = text.strip()[: 4 * TEXT_BYTES].replace("\x00", "")
    if not text.isascii():
        apart = unicodedata.normalize("NFKD", text).casefold().translate(_STROKED)
        text = unicodedata.normalize(
            "NFC", "".join(c for c in apart if not unicodedata.combining(c))
        )
    return text.lower().encode(errors="replace")[:TEXT_BYTES]

"""What a right answer is. Only the fields that are checked are decoded, to keep clients cheap."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from loadtest.harness.population import Letter, Seeded
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.orders import sort_text
from mailstore.mime.subjects import base_subject

T = TypeVar("T")

PAGE = 50


class WrongAnswer(Exception):
    pass


class Row(Struct, gc=False):
    id: str
    size: int
    received_at: str
    folder: str


class Address(Struct, gc=False):
    name: str | None
    email: str


class Summary(Row, gc=False):
    subject: str
    seen: bool
    sender: Address = field(name="from")


class Message(Row, gc=False):
    message_id: str
    text: str


class Conversation(Struct, gc=False):
    id: str
    received_at: str


class Page(Struct, gc=False):
    total: int
    position: int


class Rows(Page, gc=False):
    items: list[Row]


class Summaries(Page, gc=False):
    items: list[Summary]


class Conversations(Page, gc=False):
    items: list[Conversation]


class Thread(Struct, gc=False):
    messages: list[Row]


# What ascends along a list in each sort, when it is asked for with `order=asc`.
SORT_KEYS: dict[str, Callable[[Summary], Any]] = {
    "date": lambda row: row.received_at,
    "size": lambda row: row.size,
    "sender": lambda row: sort_text(row.sender.name or row.sender.email),
    "subject": lambda row: sort_text(base_subject(row.subject)),
}


def decode(body: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=shape)
    except msgspec.DecodeError as error:
        raise WrongAnswer(error) from None


def expect(holds: bool, complaint: str) -> None:
    if not holds:
        raise WrongAnswer(complaint)


def whole(page: Rows | Summaries | Conversations, position: int) -> None:
    expect(page.position == min(position, page.total), "the page starts elsewhere")
    distinct = {item.id for item in page.items}
    wanted = min(PAGE, page.total - page.position)
    expect(len(distinct) == len(page.items) == wanted, "rows are missing or repeated")


def ascending(keys: Sequence[Any]) -> None:
    expect(all(a <= b for a, b in pairwise(keys)), "the rows are out of order")


def own(row: Row, store: Seeded, pool: Sequence[Letter]) -> None:
    number = Ids(store.account).find_message(row.id)
    if number is None:
        raise WrongAnswer("a row is of another account")
    if number <= store.count:
        expect(row.size == pool[store.first + number - 1].size, "a row is of another message")

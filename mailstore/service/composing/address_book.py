"""The people to write to.

The book is a digest of the records below some message number, so commits know nothing of it:
whoever asks brings it up to date. It is stored whole, with that number, so whichever worker
writes last leaves a book that is right as far as it goes. It lists the messages that it leaves out
because they are flagged as deleted, and so can tell when a flag has been set or cleared.
"""

import asyncio
import re
import time
import unicodedata
from collections.abc import Iterable
from functools import partial
from itertools import islice
from weakref import WeakValueDictionary

import msgspec
import zstandard
from msgspec import Struct, msgpack
from pyroaring import BitMap

from mailstore.accounts.model import Account
from mailstore.engines.port import Put
from mailstore.mail.model.values import DELETED, DRAFTS, SENT, SPAM, Head, MessageRecord
from mailstore.mail.storage import bitmaps, bodies, heads
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.compose_fields import one_line, readable_address
from mailstore.mime.message import Address
from mailstore.mime.parse import parse
from mailstore.offloading import offload
from mailstore.schema.tables.writing import ADDRESS_BOOKS

MAX_CONTACTS = 20_000
_STEP = 1000  # records read at once; the book is stored each time it passes a multiple of this
_WAIT = 4  # seconds of catching up, after which a caller gets the book as far as it has come
_SMALL = 64 << 10  # sent mail up to this size is opened, for the Cc and Bcc that a summary lacks
_CONTACT_BYTES = 400
_WORD_START = re.compile(r"(?<![^\W_])[^\W_]")

_catching_up = WeakValueDictionary[str, asyncio.Lock]()


class Contact(Struct, frozen=True, array_like=True, gc=False):
    email: str
    name: str | None
    written_to: int
    heard_from: int
    last: int  # the latest message with it
    text: str  # folded, with a line break before each place where a match may start


class Book(Struct, frozen=True, array_like=True):
    epoch: str
    next_message: int = 1
    contacts: tuple[Contact, ...] = ()  # most used first
    left_out: tuple[int, ...] = ()


class _Parties(Struct, gc=False):
    to: list[Address]
    sender: Address | None = msgspec.field(name="from")


_parties_of = msgspec.json.Decoder(_Parties).decode

# Who, whether written to, in which message, and 1 to count it or -1 to take it back.
Sighting = tuple[Address, bool, int, int]


async def suggest(
    store: AccountStore, account: Account, prefix: str, limit: int
) -> tuple[list[Contact], Head]:
    """Those with a word of their name or address that starts with `prefix`."""
    head = await heads.current(store)
    async with _catching_up.setdefault(account.id, asyncio.Lock()):
        book = await _caught_up(store, account, head)
    wanted = "\n" + _marked(prefix).removeprefix("\n")
    return list(islice((one for one in book.contacts if wanted in one.text), limit)), head


async def _caught_up(store: AccountStore, account: Account, head: Head) -> Book:
    key = ("address book", account.id, head.epoch)
    book: Book = store.worker.cache.get(key) or await _load(store, head)
    sightings: list[Sighting] = []
    reached, deadline = book.next_message, time.monotonic() + _WAIT
    left_out = BitMap(book.left_out)
    doubtful = left_out ^ await bitmaps.load_set(Snapshot(store, head), DELETED)
    doubtful.remove_range(reached, 1 << 32)
    while (doubtful or reached < head.next_message) and time.monotonic() < deadline:
        numbers = doubtful[:_STEP] or BitMap(range(reached, head.next_message)[:_STEP])
        records = (await Snapshot(store, head).records(numbers)).values()
        counted = {r.number for r in records if r.number < reached and r.number not in left_out}
        changed = [r for r in records if r.state.deleted == (r.number in counted)]
        sightings += await _sightings(store, account, changed)
        left_out = left_out - numbers | BitMap(r.number for r in records if r.state.deleted)
        doubtful, reached = doubtful - numbers, max(reached, numbers.max() + 1)
    if (reached, tuple(left_out)) != (book.next_message, book.left_out):
        worth_storing = reached // _STEP > book.next_message // _STEP
        size = _CONTACT_BYTES * (len(book.contacts) + len(sightings))
        contacts = await offload(account.id, size, partial(_merged, book, sightings))
        book = Book(head.epoch, reached, contacts, tuple(left_out))
        if worth_storing and not store.may_be_stale:
            packed = await offload(
                account.id, size, lambda: zstandard.compress(msgpack.encode(book))
            )
            put = Put(ADDRESS_BOOKS, [(packed,)])
            await store.engine.write(account.id, [put], level=store.level)
    if not store.may_be_stale:  # a record that was missed would never be read again
        store.worker.cache.put(key, book, _CONTACT_BYTES * (len(book.contacts) + 1))
    return book


async def _load(store: AccountStore, head: Head) -> Book:
    row = await store.engine.get(ADDRESS_BOOKS, store.account, level=store.level)
    book = msgpack.decode(zstandard.decompress(row[0]), type=Book) if row else None
    return book if book and book.epoch == head.epoch else Book(head.epoch)


async def _sightings(
    store: AccountStore, account: Account, records: Iterable[MessageRecord]
) -> list[Sighting]:
    found: list[Sighting] = []
    to_open = []
    for record in records:
        if record.state.folder in (SPAM, DRAFTS):
            continue
        parties = _parties_of(record.summary)
        is_own = parties.sender and parties.sender.email.lower() in account.addresses
        if SENT not in (record.state.folder, record.state.previous_folder):
            others = parties.to if is_own else [parties.sender] if parties.sender else []
            found += [_sighting(party, False, record) for party in others]
        elif record.fixed.size <= _SMALL:
            to_open.append(record)
        else:
            found += [_sighting(party, True, record) for party in parties.to]
    raws = await bodies.load_many(store, [record.fixed.body for record in to_open])
    size = sum(record.fixed.size for record in to_open)
    return found + await offload(account.id, size, partial(_recipients, to_open, raws))


def _recipients(records: list[MessageRecord], raws: list[bytes | None]) -> list[Sighting]:
    found: list[Sighting] = []
    for record, raw in zip(records, raws, strict=True):
        mail = parse(re.split(rb"\n\r?\n", raw or b"", maxsplit=1)[0] + b"\n\n")
        found += [_sighting(one, True, record) for one in (*mail.to, *mail.cc, *mail.bcc)]
    return found


def _sighting(who: Address, written_to: bool, record: MessageRecord) -> Sighting:
    return who, written_to, record.number, -1 if record.state.deleted else 1


def _merged(book: Book, sightings: list[Sighting]) -> tuple[Contact, ...]:
    contacts = {one.email.lower(): one for one in book.contacts}
    for who, written, number, times in sorted(sightings, key=lambda sighting: sighting[2]):
        email = readable_address(who.email)
        if "@" not in email or len(email) > 254:
            continue
        old = contacts.get(email.lower()) or Contact(email, None, 0, 0, 0, "")
        # Anyone can forge a From, so mail that arrives renames nobody who has been written to.
        keeps_name = times < 0 or not who.name or (old.name and old.written_to and not written)
        name = old.name if keeps_name else one_line(who.name or "")[:100]
        text = old.text if old.text and name == old.name else _marked(f"{name or ''} {old.email}")
        to = max(old.written_to + times * written, 0)
        heard = max(old.heard_from + times * (not written), 0)
        contacts[email.lower()] = Contact(old.email, name, to, heard, max(old.last, number), text)
    used = (one for one in contacts.values() if one.written_to or one.heard_from)
    ranked = sorted(used, key=lambda c: (-c.written_to, -c.heard_from, -c.last))
    return tuple(ranked[:MAX_CONTACTS])


def _marked(text: str) -> str:
    """`text` without case or accents, and with a line break before each word."""
    decomposed = unicodedata.normalize("NFKD", " ".join(text.split())).casefold()
    folded = "".join([one for one in decomposed if not unicodedata.combining(one)])
    return _WORD_START.sub("\n\\g<0>", folded)

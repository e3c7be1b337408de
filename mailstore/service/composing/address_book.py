"""The people to write to.

The book is a digest of the records, so commits know nothing of it: whoever asks brings it up to
date. It is stored whole, with the numbers of the messages that it covers, so whichever worker
writes last leaves a book that is right as far as it goes. Each person has the numbers of the
messages that name them, and so leaves the book with the last of those.
"""

import asyncio
import re
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from weakref import WeakValueDictionary

import msgspec
import zstandard
from msgspec import Struct, ValidationError, msgpack
from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.accounts import directory
from mailstore.accounts.model import Account
from mailstore.engines.port import DeleteRange, Put
from mailstore.errors import BlobDamaged, BlobsUnavailable
from mailstore.mail.model.outlines import decode
from mailstore.mail.model.values import (
    ALL,
    DELETED,
    DRAFTS,
    HIDDEN,
    SENT,
    SPAM,
    BodyRef,
    Head,
    MessageRecord,
)
from mailstore.mail.storage import bitmaps, bodies, heads, outlines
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
_CONTACT_BYTES, _NUMBER_BYTES = 400, 40
_WORD_START = re.compile(r"(?<![^\W_])[^\W_]")

_catching_up = WeakValueDictionary[str, asyncio.Lock]()


class Contact(Struct, frozen=True, array_like=True, gc=False):
    email: str
    name: str | None
    named_by: int  # the message that the name is from
    written_to: tuple[int, ...]  # the messages, ascending
    heard_from: tuple[int, ...]
    text: str  # folded, with a line break before each place where a match may start


class Book(Struct, frozen=True):
    epoch: str
    covered: bytes = BitMap().serialize()
    contacts: tuple[Contact, ...] = ()  # most used first


class _Parties(Struct, gc=False):
    to: list[Address]
    sender: Address | None = msgspec.field(name="from")


_parties_of = msgspec.json.Decoder(_Parties).decode

Sighting = tuple[Address, bool, int]  # who, whether written to, and in which message


async def suggest(
    store: AccountStore, account: Account, prefix: str, limit: int
) -> tuple[list[Contact], Head]:
    """Those with a word of their name or address that starts with `prefix`."""
    head = await heads.current(store)
    async with _catching_up.setdefault(account.id, asyncio.Lock()):
        book = await _caught_up(store, account, head)
    wanted = "\n" + _marked(prefix).removeprefix("\n")
    return list(islice((one for one in book.contacts if wanted in one.text), limit)), head


async def scrub(store: AccountStore) -> None:
    """Takes out of the stored book whoever is in it only through mail that is gone."""
    head = await heads.current(store)
    if stored := await _load(store, head):
        book = await _pruned(store, stored, await _shown(Snapshot(store, head)))
        if book != stored:
            await _save(store, book)
    else:  # there may be one that this release, or this history, cannot use
        await store.engine.write(store.account, [DeleteRange(ADDRESS_BOOKS)], level=store.level)


async def _caught_up(store: AccountStore, account: Account, head: Head) -> Book:
    key = ("address book", account.id, head.epoch)
    complete_at, known = store.worker.cache.get(key) or (None, None)
    book: Book = known or await _load(store, head) or Book(head.epoch)
    if complete_at == head.seq:
        return book
    shown = await _shown(Snapshot(store, head))
    book = await _pruned(store, book, shown)
    covered = BitMap.deserialize(book.covered)
    before, unread, deadline = len(covered), shown - covered, time.monotonic() + _WAIT
    sightings: list[Sighting] = []
    while unread and time.monotonic() < deadline:
        records = await Snapshot(store, head).records(unread[:_STEP])
        sightings += await _sightings(store, account, records.values())
        covered, unread = covered | BitMap(records), unread[_STEP:]
    if len(covered) > before:
        size = _size_of(book) + _CONTACT_BYTES * len(sightings)
        contacts = await offload(account.id, size, partial(_merged, book, sightings))
        book = Book(head.epoch, covered.serialize(), contacts)
        if len(covered) // _STEP > before // _STEP and not store.may_be_stale:
            await _save(store, book)
    if not store.may_be_stale:
        store.worker.cache.put(key, (None if unread else head.seq, book), _size_of(book))
    return book


async def _shown(snapshot: Snapshot) -> BitMap:
    """A message that this misses, as a draft or while it is being moved, is read later."""
    sets = (bitmaps.load_set(snapshot, number) for number in (DELETED, DRAFTS, ALL, *HIDDEN))
    deleted, drafts, *held = await asyncio.gather(*sets)
    return BitMap.union(*held) - deleted - drafts


async def _load(store: AccountStore, head: Head) -> Book | None:
    row = await store.engine.get(ADDRESS_BOOKS, store.account, level=store.level)
    with suppress(ValidationError):  # that of 0.1.0 has no numbers
        book = msgpack.decode(zstandard.decompress(row[0]), type=Book) if row else None
        return book if book and book.epoch == head.epoch else None
    return None


async def _save(store: AccountStore, book: Book) -> None:
    packed = await offload(
        store.account, _size_of(book), lambda: zstandard.compress(msgpack.encode(book))
    )
    await store.engine.write(store.account, [Put(ADDRESS_BOOKS, [(packed,)])], level=store.level)


def _size_of(book: Book) -> int:
    messages = len(BitMap.deserialize(book.covered))
    return _CONTACT_BYTES * (len(book.contacts) + 1) + _NUMBER_BYTES * messages


async def _pruned(store: AccountStore, book: Book, shown: BitMap) -> Book:
    gone = BitMap.deserialize(book.covered) - shown
    if not gone:
        return book
    return await offload(store.account, _size_of(book), partial(_without, book, set(gone)))


def _without(book: Book, gone: set[int]) -> Book:
    """Whoever loses their name has their latest message read again, for the name that it gives."""
    covered, contacts = BitMap.deserialize(book.covered) - BitMap(gone), []
    for one in book.contacts:
        if not (gone.isdisjoint(one.written_to) and gone.isdisjoint(one.heard_from)):
            to = tuple([number for number in one.written_to if number not in gone])
            heard = tuple([number for number in one.heard_from if number not in gone])
            if not (to or heard):
                continue
            one = replace(one, written_to=to, heard_from=heard)
            if one.named_by in gone:
                one = replace(one, name=None, named_by=0, text=_marked(one.email))
                covered -= BitMap(to[-1:] + heard[-1:])
        contacts.append(one)
    return Book(book.epoch, covered.serialize(), _ranked(contacts))


async def _sightings(
    store: AccountStore, account: Account, records: Iterable[MessageRecord]
) -> list[Sighting]:
    found: list[Sighting] = []
    to_open = []
    own = await directory.with_mirrored(store.engine, account, store.level)
    for record in records:
        if record.state.folder in (SPAM, DRAFTS):
            continue
        parties = _parties_of(record.summary)
        is_own = parties.sender and parties.sender.email.lower() in own
        if SENT not in (record.state.folder, record.state.previous_folder):
            others = parties.to if is_own else [parties.sender] if parties.sender else []
            found += [(party, False, record.number) for party in others]
        elif record.fixed.size <= _SMALL:
            to_open.append(record)
        else:
            found += [(party, True, record.number) for party in parties.to]
    raws = await _with_headers(store, [record.fixed.body for record in to_open])
    size = sum(record.fixed.size for record in to_open)
    return found + await offload(account.id, size, partial(_recipients, to_open, raws))


async def _with_headers(store: AccountStore, wanted: list[BodyRef]) -> list[bytes | None]:
    """The raw messages, or just their headers if the object store cannot give them."""
    try:
        return await bodies.load_many(store, wanted)
    except (BlobsUnavailable, BlobDamaged):
        found = await outlines.load(store, wanted)
        if found.keys() != set(wanted):
            raise
        return [decode(found[body]).header for body in wanted]


def _recipients(records: list[MessageRecord], raws: list[bytes | None]) -> list[Sighting]:
    found: list[Sighting] = []
    for record, raw in zip(records, raws, strict=True):
        mail = parse(re.split(rb"\n\r?\n", raw or b"", maxsplit=1)[0] + b"\n\n")
        found += [(one, True, record.number) for one in (*mail.to, *mail.cc, *mail.bcc)]
    return found


def _merged(book: Book, sightings: list[Sighting]) -> tuple[Contact, ...]:
    contacts = {one.email.lower(): one for one in book.contacts}
    seen: dict[str, list[Sighting]] = defaultdict(list)
    for sighting in sorted(sightings, key=lambda sighting: sighting[2]):
        email = readable_address(sighting[0].email)
        if "@" in email and len(email) <= 254:
            contacts.setdefault(email.lower(), Contact(email, None, 0, (), (), ""))
            seen[email.lower()].append(sighting)
    for key, own in seen.items():
        contacts[key] = _seen_again(contacts[key], own)
    return _ranked(contacts.values())


def _seen_again(old: Contact, sightings: list[Sighting]) -> Contact:
    name, named_by, to, heard = old.name, old.named_by, set(old.written_to), set(old.heard_from)
    for who, written, number in sightings:
        # Anyone can forge a From, so mail that arrives renames nobody who has been written to.
        is_better = number > named_by or (written and named_by not in to)
        if who.name and is_better and (written or not (name and to)):
            name, named_by = one_line(who.name)[:100], number
        (to if written else heard).add(number)
    text = old.text if old.text and name == old.name else _marked(f"{name or ''} {old.email}")
    return Contact(old.email, name, named_by, tuple(sorted(to)), tuple(sorted(heard)), text)


def _ranked(contacts: Iterable[Contact]) -> tuple[Contact, ...]:
    def use(one: Contact) -> tuple[int, int, int]:
        last = max(one.written_to[-1:] + one.heard_from[-1:])
        return len(one.written_to), len(one.heard_from), last

    return tuple(sorted(contacts, key=use, reverse=True)[:MAX_CONTACTS])


def _marked(text: str) -> str:
    """`text` without case or accents, and with a line break before each word."""
    decomposed = unicodedata.normalize("NFKD", " ".join(text.split())).casefold()
    folded = "".join([one for one in decomposed if not unicodedata.combining(one)])
    return _WORD_START.sub("\n\\g<0>", folded)

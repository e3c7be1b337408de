"""The commands of a client that has signed in (RFC 1939 sections 5 to 7).

The inbox is not locked. Its messages keep their numbers for the session, and one that another
client destroys meanwhile can no longer be had. Here a message's *place* is its number less one.
"""

import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing
from itertools import islice

from pyroaring import BitMap

from mailstore.accounts.model import Scope
from mailstore.connections.dialogue import Dialogue
from mailstore.errors import InvalidRequest, MailstoreError, NotFound
from mailstore.mail.model.values import INBOX, MessageRecord
from mailstore.pop import text
from mailstore.service import sections
from mailstore.service.access import Access
from mailstore.service.by_uid import folder_reads, folder_writes
from mailstore.service.by_uid.maildrop import RECORDS_AT_ONCE, Listing

_NUMBER = re.compile(r"[0-9]{1,20}")
_SLICE_BYTES = 1 << 20  # so that TOP reads little of a large message


class Transaction:
    def __init__(self, dialogue: Dialogue, access: Access, listing: Listing) -> None:
        self.access = access
        self.commands = {
            "STAT": self._stat,
            "LIST": self._list,
            "UIDL": self._uidl,
            "RETR": self._retr,
            "TOP": self._top,
            "DELE": self._dele,
            "RSET": self._rset,
            "NOOP": self._noop,
        }
        self._dialogue, self._listing = dialogue, listing
        self._uids, self._numbers = listing.entries.uids, listing.entries.numbers
        self._marked = BitMap()  # places
        self._marked_size = 0

    async def update(self) -> None:
        """Destroys the marked messages that are still in the inbox."""
        if self._marked:
            uids = BitMap(self._uids[list(self._marked)].tolist())
            await folder_writes.destroy(self.access, INBOX, uids)

    async def _stat(self, argument: str) -> None:
        count, size = len(self._uids) - len(self._marked), self._listing.size - self._marked_size
        await self._dialogue.say(f"+OK {count} {size}")

    async def _list(self, argument: str) -> None:
        if argument:
            record = await self._record(place := self._place(argument))
            await self._dialogue.say(f"+OK {place + 1} {record.fixed.crlf_size}")
        else:
            await self._answer_at_length(self._sizes())

    async def _uidl(self, argument: str) -> None:
        if argument:
            await self._dialogue.say(f"+OK {self._unique_id(self._place(argument))}")
            return
        await self._dialogue.say("+OK")
        for places in self._unmarked():
            await self._dialogue.say(*map(self._unique_id, places))
        await self._dialogue.say(".")

    async def _retr(self, argument: str) -> None:
        record = await self._record(self._place(argument))
        async with aclosing(self._text(record)) as pieces:
            await self._answer_at_length(text.stuffed(pieces), f" {record.fixed.crlf_size} octets")

    async def _top(self, argument: str) -> None:
        message, _, count = argument.partition(" ")
        lines, record = _number(count), await self._record(self._place(message))
        async with aclosing(self._text(record)) as pieces:
            await self._answer_at_length(text.stuffed(text.top(pieces, lines)))

    async def _dele(self, argument: str) -> None:
        place = self._place(argument)
        self.access.require(Scope.DESTROY)
        self._marked_size += sum(r.fixed.crlf_size for r in (await self._records([place])).values())
        self._marked.add(place)
        await self._dialogue.say("+OK It will be destroyed at QUIT")

    async def _rset(self, argument: str) -> None:
        self._marked, self._marked_size = BitMap(), 0
        await self._dialogue.say("+OK")

    async def _noop(self, argument: str) -> None:
        await self._dialogue.say("+OK")

    async def _answer_at_length(self, pieces: AsyncIterator[bytes], remark: str = "") -> None:
        """After +OK nothing can say that it failed, and a final dot would pass a part for all."""
        await self._dialogue.send(f"+OK{remark}\r\n".encode() + await anext(pieces))
        try:
            async for piece in pieces:
                await self._dialogue.send(piece)
        except MailstoreError as error:
            raise ConnectionAbortedError from error

    async def _sizes(self) -> AsyncIterator[bytes]:
        for places in self._unmarked():
            found = (await self._records(places)).items()
            yield b"".join(b"%d %d\r\n" % (at + 1, record.fixed.crlf_size) for at, record in found)
        yield b".\r\n"

    async def _text(self, record: MessageRecord) -> AsyncGenerator[bytes, None]:
        for start in range(0, record.fixed.crlf_size, _SLICE_BYTES):
            part = slice(start, start + _SLICE_BYTES)
            with await sections.crlf_text(self.access, record, part) as spool:
                async for piece in spool.pieces():
                    yield piece

    def _unique_id(self, place: int) -> str:
        """After the message's number. Unless one was imported, it is Dovecot's `%08Xu%08Xv`."""
        if kept := self._listing.uidls.get(int(self._numbers[place])):
            return f"{place + 1} {kept}"
        return f"{place + 1} {int(self._uids[place]):08x}{self._listing.uid_validity:08x}"

    def _unmarked(self) -> Iterator[list[int]]:
        places = (place for place in range(len(self._uids)) if place not in self._marked)
        while some := list(islice(places, RECORDS_AT_ONCE)):
            yield some

    def _place(self, argument: str) -> int:
        place = _number(argument) - 1
        if not 0 <= place < len(self._uids):
            raise NotFound("There is no such message.")
        if place in self._marked:
            raise NotFound("That message is marked as deleted.")
        return place

    async def _record(self, place: int) -> MessageRecord:
        if record := (await self._records([place])).get(place):
            return record
        raise NotFound("That message has been destroyed meanwhile.")

    async def _records(self, places: list[int]) -> dict[int, MessageRecord]:
        numbers: list[int] = self._numbers[places].tolist()
        found = await folder_reads.records(self.access, numbers)
        return {at: found[n] for at, n in zip(places, numbers, strict=True) if n in found}


def _number(argument: str) -> int:
    if not _NUMBER.fullmatch(argument := argument.strip(" ")):
        raise InvalidRequest("That command lacks a number.")
    return int(argument)

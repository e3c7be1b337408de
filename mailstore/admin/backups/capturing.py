"""One account into a backup, as it was at one commit, while others go on writing.

1. Read the head, and then every table. If the head has not moved, the rows are exact.
2. Otherwise *catch up*: read again the message records that the change log names, and the short
   tables whole. That is a plan which writes nothing, so it stands only if the head holds still
   under it, and other writers give way to it as to any that has lost.
3. Copy the bodies that the directory lacks. If one went meanwhile with its message, go back to 2.

The long tables of a busy account may so stay behind its records. Most are indexes, which the
repair that ends every restore brings into line. The rest note what has been done, such as which
mail an import has brought, and it is safer that they know too little than too much.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterable, Iterable, Mapping
from functools import partial

from mailstore.admin.backups import parts
from mailstore.admin.backups.contents import Contents, Pages, Shelf, name_of
from mailstore.admin.backups.tables import BY_ACCOUNT, IN_THE_LEDGER
from mailstore.engines.port import Dumped, Row
from mailstore.errors import Conflict
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model import recipes
from mailstore.mail.model.chunks import CHUNK_BYTES
from mailstore.mail.model.values import BodyRef, Head
from mailstore.mail.reads import changes
from mailstore.mail.storage import bodies, destroyed, heads, ledger, rows
from mailstore.mail.storage.worker import AccountStore
from mailstore.pooling import each_of
from mailstore.schema.table import Table
from mailstore.schema.tables.mail import COLLECTIONS, HEADERS, MESSAGES
from mailstore.schema.tables.tasks import TASKS
from mailstore.schema.tables.undelete import DESTROYED_MAIL

PAGE_ROWS = 2000
_PAGE_BYTES = 4 << 20
_CALL_CHUNKS = (2 << 20) // CHUNK_BYTES
_PACKS_AT_ONCE = 8
_BY_NUMBER = (HEADERS, DESTROYED_MAIL)  # the change log says which of their rows to read again
_NEVER_BEHIND = (COLLECTIONS, TASKS)  # however long: no repair could make them from the records


async def add_pages(shelf: Shelf, table: Table, dumped: AsyncIterable[Dumped]) -> list[str]:
    names, page, size = [], [], 0
    async for each in dumped:
        page.append(each)
        size += sum([len(value) for value in each[1] if isinstance(value, bytes)])
        if len(page) >= PAGE_ROWS or size >= _PAGE_BYTES:
            names.append(await asyncio.to_thread(shelf.add_page, table, page))
            page, size = [], 0
    if page:
        names.append(await asyncio.to_thread(shelf.add_page, table, page))
    return names


class Capture:
    def __init__(self, store: AccountStore, shelf: Shelf) -> None:
        self._store, self._shelf = store, shelf
        self._pages: Pages = {}
        self._held: dict[str, set[str]] = {}  # the bodies on the shelf, and their blobs
        self._packs: set[str] = set()  # those that have been looked into
        self._bodies: set[BodyRef] = set()
        self.messages = 0
        self.bodies_copied = 0
        self.bodies_lost = 0  # by the store

    async def run(self) -> Contents:
        store, shelf = self._store, self._shelf
        self._held = await asyncio.to_thread(shelf.whole_bodies)
        head = await heads.current(store)
        for table in BY_ACCOUNT:
            await self._add(table, [store.account])
        lacking: set[BodyRef] = set()
        while True:
            head = await self._catch_up(head)
            named = await asyncio.to_thread(self._named_bodies)
            await self._copy_packs()
            packs = _by_pack(set(named) - self._bodies)
            await each_of(packs, self._copy, _PACKS_AT_ONCE, finish_begun=True)
            lacked, lacking = lacking, set(named) - self._bodies
            if lacking <= lacked:  # what a later commit still names was not destroyed, but lost
                break
        await asyncio.to_thread(self._drop_erased)
        self.messages, self.bodies_lost = len(named), len(lacking)
        for table in IN_THE_LEDGER:
            await self._add(table, [each async for each, _ in ledger.entries(store, table)])
        pages = {table: names for table, names in self._pages.items() if names}
        digests = {recipes.digest_in(n) for body in self._bodies for n in self._held[name_of(body)]}
        return Contents(head, pages, sorted(self._bodies, key=name_of), sorted(digests))

    async def _add(self, table: Table, partitions: Iterable[str]) -> None:
        dump = partial(self._store.engine.dump, table)
        self._pages[table.name] = [
            name for each in partitions for name in await add_pages(self._shelf, table, dump(each))
        ]

    async def _catch_up(self, since: Head) -> Head:
        store, engine = self._store, self._store.engine
        short = [
            table
            for table in BY_ACCOUNT
            if table is not HEADERS and (table in _NEVER_BEHIND or not self._pages[table.name][1:])
        ]
        changed: dict[Table, dict[int, Row | None]] = {t: {} for t in _BY_NUMBER if t not in short}
        seq = since.seq

        async def whole(table: Table) -> tuple[Table, list[Dumped]]:
            return table, [each async for each in engine.dump(table, store.account)]

        async def look(plan: Plan) -> list[tuple[Table, list[Dumped]]]:
            """A try that loses keeps its records, so the next has only the commits since."""
            nonlocal seq
            if plan.head.epoch != since.epoch:
                raise Conflict("An account was recovered during the backup. Run it again.")
            while logged := await changes.logged(store, seq, plan.head):
                deltas = [change.messages for change in logged]
                numbers = {n for d in deltas for n in (*d.created, *d.updated, *d.destroyed)}
                keys = [(number,) for number in numbers]
                for table, fresh in changed.items():
                    found = await engine.get_many(table, store.account, keys, level=store.level)
                    fresh.update(dict.fromkeys(numbers) | {row[0]: row for row in found})
                seq += len(logged)
            return [] if seq == since.seq else await asyncio.gather(*map(whole, short))

        tables, head = await commit(store, look, bulk=True)
        for table, dumped in tables:
            add = partial(self._shelf.add_page, table, dumped)
            self._pages[table.name] = [await asyncio.to_thread(add)] if dumped else []
        for table, fresh in changed.items():
            if fresh:
                await asyncio.to_thread(self._replace_rows, table, fresh)
        return head

    def _replace_rows(self, table: Table, by_number: Mapping[int, Row | None]) -> None:
        shelf, names = self._shelf, []
        for name in self._pages[table.name]:
            others = [each for each in shelf.page(table, name) if each[1][0] not in by_number]
            names.append(shelf.add_page(table, others))
        fresh = [(self._store.account, row, None) for row in by_number.values() if row]
        self._pages[table.name] = [*names, shelf.add_page(table, fresh)]

    def _drop_erased(self) -> None:
        """Destroyed mail whose body went meanwhile could not be brought back."""
        every = map(destroyed.kept_of, self._shelf.rows(DESTROYED_MAIL, self._pages))
        erased = [k.entry.number for k in every if k and k.fixed.body not in self._bodies]
        if erased:
            self._replace_rows(DESTROYED_MAIL, dict.fromkeys(erased))

    def _named_bodies(self) -> list[BodyRef]:
        return [rows.record_of(row).fixed.body for row in self._shelf.rows(HEADERS, self._pages)]

    async def _copy_packs(self) -> None:
        """Every body that the account has, since records are not all that name one."""
        store = self._store

        async def copy(pack: str) -> None:
            keys = await store.engine.slice(
                MESSAGES, pack, level=store.level, columns=("part", "chunk")
            )
            counts = {part: chunk + 1 for part, chunk in keys}
            await self._copy([BodyRef(pack, part, count) for part, count in counts.items()])

        packs = {pack async for pack, _ in ledger.entries(store, MESSAGES)} - self._packs
        await each_of(packs, copy, _PACKS_AT_ONCE, finish_begun=True)
        self._packs |= packs

    async def _copy(self, of_one_pack: list[BodyRef]) -> None:
        """Leaves out any that is no longer whole in the store."""
        self._bodies.update(body for body in of_one_pack if name_of(body) in self._held)
        wanted = [body for body in of_one_pack if body not in self._bodies]
        for start in range(0, len(wanted), _CALL_CHUNKS):
            small = [body for body in wanted[start : start + _CALL_CHUNKS] if body.chunks == 1]
            await self._copy_together(small)
        for body in wanted:
            if body.chunks > 1:
                await self._copy_together([body])

    async def _copy_together(self, some: list[BodyRef]) -> None:
        engine, level = self._store.engine, self._store.level
        keys = [key for body in some for key in bodies.chunk_keys(body)]
        data = {}
        for start in range(0, len(keys), _CALL_CHUNKS):
            call = keys[start : start + _CALL_CHUNKS]
            found = await engine.get_many(MESSAGES, some[0].pack, call, level=level)
            data.update({row[:2]: row[2] for row in found})
        for body in some:
            chunks = [data.get(key, b"") for key in bodies.chunk_keys(body)]
            blobs = recipes.blobs_of(chunks)
            if all(chunks) and await parts.copy(self._store.worker, self._shelf.parts, blobs):
                await asyncio.to_thread(self._shelf.add_body, body, chunks)
                self._held[name_of(body)] = blobs
                self._bodies.add(body)
                self.bodies_copied += 1


def _by_pack(every: Iterable[BodyRef]) -> list[list[BodyRef]]:
    packs: dict[str, list[BodyRef]] = defaultdict(list)
    for body in every:
        packs[body.pack].append(body)
    return list(packs.values())

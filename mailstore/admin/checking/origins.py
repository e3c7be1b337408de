"""The rows that say where imported mail came from.

They outlive what they name, so nothing implies them. One is wrong if it cannot be read, or if it
names a number that has not been given yet, and so would later pass for another's. Such a row is
removed. The next import reads the messages that then have no origin, and knows them by content.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import DecodeError

from mailstore.admin.checking.suspects import Finding, Suspect
from mailstore.engines.port import Key, Row
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.values import Head
from mailstore.mail.storage import origins
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.schema.table import Table
from mailstore.schema.tables.origins import ORIGINS, UIDLS


@dataclass(frozen=True, slots=True)
class DamagedRow:
    table: Table
    key: Key

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        row = await snapshot.row(self.table, self.key)
        if row is None or _is_sound(self.table, row, snapshot.head):
            return None
        return Finding(f"{self.table.name} has a damaged row", self._remove)

    async def _remove(self, plan: Plan) -> None:
        if await plan.row(self.table, self.key):
            plan.delete(self.table, self.key)


async def suspects(snapshot: Snapshot) -> list[Suspect]:
    return [
        DamagedRow(table, row[:-1])
        for table in (ORIGINS, UIDLS)
        for row in await snapshot.engine.slice(table, snapshot.account, level=snapshot.level)
        if not _is_sound(table, row, snapshot.head)
    ]


def _is_sound(table: Table, row: Row, head: Head) -> bool:
    def are_given(numbers: Iterable[int]) -> bool:
        return all(0 < number < head.next_message for number in numbers)

    data = row[-1] or b""
    try:
        if table is UIDLS:
            return are_given(origins.uidls_of(data))
        if row[0] == origins.MAIL:
            return are_given(origin.number for origin in origins.origins_of(data))
        if row[0] == origins.LINKS:
            return origins.link_of(data).number < head.next_collection
        if row[0] == origins.SCRIPTS:
            origins.scripts_of(data)
            return True
        return origins.kept_of(data).folder < head.next_collection
    except DecodeError:
        return False

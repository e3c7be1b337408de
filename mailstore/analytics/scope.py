"""What a job is to read, and how fast."""

from dataclasses import dataclass, field
from pathlib import Path

from mailstore.accounts import directory, records
from mailstore.engines.port import Engine, Level
from mailstore.engines.url import is_url
from mailstore.schema.tables.mail import HEADS

# Only at this level is there no read repair, which would copy a row without its other columns.
LEVEL = Level.ONE
_END = ("next_message",)


@dataclass(frozen=True, slots=True)
class Extent:
    account: str
    address: str
    end: int  # its messages have numbers below this


@dataclass(frozen=True)
class JobScope:
    store: str = field(repr=False)
    extents: list[Extent]
    read_rate: int  # bytes a second for each task; 0 is no limit

    @property
    def size(self) -> int:
        """No fewer than its messages: destroyed ones count too."""
        return sum(extent.end for extent in self.extents)


async def scope_of(engine: Engine, store: str, address: str | None, read_rate: int) -> JobScope:
    """One account, or with no address all of them."""
    if address:
        accounts = [await directory.find(engine, address)]
        head = await engine.get(HEADS, accounts[0].id, level=LEVEL, columns=_END)
        ends = {accounts[0].id: head[0]} if head else {}
    else:
        level = engine.replicas.resolve(Level.QUORUM, to_read=True)
        accounts = [record.live async for record in records.scan(engine, level) if record.live]
        ends = {id: end async for id, (end,) in engine.scan(HEADS, level=LEVEL, columns=_END)}
    extents = [Extent(each.id, each.address, ends.get(each.id) or 1) for each in accounts]
    return JobScope(store if is_url(store) else _anchored(store), extents, read_rate)


def _anchored(directory: str) -> str:
    """An executor has a working directory of its own."""
    return str(Path(directory).expanduser().absolute())

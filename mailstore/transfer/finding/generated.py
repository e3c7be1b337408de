"""Generated mail as a source, for the demo and the benchmarks."""

from collections.abc import Iterator
from typing import Any

from mailstore.demo.generator import generate
from mailstore.transfer.found import Found, Item, Marks, Position


def generated(count: int, **options: Any) -> Iterator[Item]:
    """Takes the arguments of `generate`."""
    for done, each in enumerate(generate(count, **options), 1):
        # A built-in folder's id is its name in lower case, and names match without case.
        folder, tags = tuple(each.folder.split("/")), tuple((tag,) for tag in each.tags)
        yield Position(done, count)
        yield Found(each.raw, Marks(folder, tags, each.seen, each.starred), each.received_at)

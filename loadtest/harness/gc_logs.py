"""The pauses of Cassandra's garbage collector, from the logs that Java keeps of them."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

_PAUSE = re.compile(r"^\[(\d+)ms\] .* Pause .*->(\d+)M\(\d+M\) ([\d.]+)ms$", re.MULTILINE)


class Pause(NamedTuple):
    ms: float
    heap_mb: int  # in use after it


@contextmanager
def kept() -> Iterator[Path]:
    """A directory with a log for each Java process that is started in the block."""
    with tempfile.TemporaryDirectory() as directory:
        option = f"-Xlog:gc:file={directory}/%p.log:timemillis:filecount=0"
        with patch.dict(os.environ, JAVA_TOOL_OPTIONS=option):
            yield Path(directory)


def pauses(directory: Path, pids: Iterable[int], since: float) -> list[Pause]:
    return [
        Pause(float(ms), int(heap))
        for pid in pids
        for at, heap, ms in _PAUSE.findall((directory / f"{pid}.log").read_text("ascii"))
        if int(at) >= since * 1000
    ]

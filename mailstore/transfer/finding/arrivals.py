"""When a message arrived, by the times that its source offers."""

import re
import time
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

# Archives that keep no times give the start of 1970 or, if they are zips, of 1980.
_EARLIEST_FILE = 315_619_200
_COPYING = 10  # the most seconds from one file of a copy to the next


def first_past(*times: int | None) -> int:
    """The first that is not in the future, or else now. No mail has arrived in 2090."""
    now = int(time.time())
    return next((seconds for seconds in times if seconds is not None and seconds <= now), now)


def in_maildir_name(name: str) -> int | None:
    """When the file was first written, which a copy does not change."""
    match = re.match(r"(\d{9,10})[._]", name)
    return int(match[1]) if match else None


class FileTimes:
    """The times of the files and directories of Maildirs.

    A mail server keeps the date of arrival as the file's time. But `cp -r`, or a first download,
    gives every file the time of the copy, so a time is believed only if no other is close to it.
    Little is lost where mail did arrive together, since its headers then say when.
    """

    def __init__(self, times: Iterable[int]) -> None:
        self._times = array("q", sorted(times))

    def arrival(self, seconds: int) -> int | None:
        first = bisect_left(self._times, seconds - _COPYING)
        is_alone = bisect_right(self._times, seconds + _COPYING) - first <= 1
        return seconds if is_alone and _EARLIEST_FILE < seconds <= time.time() else None

"""Apple Mail's single message: a line with its length, the message, and a property list."""

import plistlib
import re
from xml.parsers.expat import ExpatError

from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.transfer.disk.streams import CHUNK, Stream, Unreadable
from mailstore.transfer.formats import names
from mailstore.transfer.found import TOO_LARGE, Found, Marks

LENGTH = re.compile(rb"(\d{1,12}) *\r?\n")
_READ, _DELETED, _ANSWERED, _FLAGGED, _DRAFT = 0x1, 0x2, 0x4, 0x10, 0x40


def read(stream: Stream, time: int) -> Found:
    line = LENGTH.match(stream.peek(64))
    assert line
    length = int(line[1])
    if length > MAX_MESSAGE_BYTES:
        raise Unreadable(stream.name, TOO_LARGE)
    stream.read_fully(line.end())
    raw = stream.read_fully(length)
    if len(raw) < length:
        raise Unreadable(stream.name, "is truncated")
    properties = _numbers(stream.read_fully(CHUNK))
    flags = properties.get("flags", 0)
    marks = Marks(
        folder=(names.TRASH,) if flags & _DELETED else (),
        seen=bool(flags & _READ),
        starred=bool(flags & _FLAGGED),
        answered=bool(flags & _ANSWERED),
        draft=bool(flags & _DRAFT),
    )
    return Found(raw, marks, file_time=properties.get("date-received", time))


def lacks_attachments(name: str, raw: bytes) -> bool:
    """Apple Mail leaves this header on each part that it keeps elsewhere or has not fetched."""
    return name.lower().endswith(".partial.emlx") and b"\nX-Apple-Content-Length:" in raw


def _numbers(plist: bytes) -> dict[str, int]:
    """The numbers in a property list. A damaged one costs the flags, not the message."""
    try:
        properties = plistlib.loads(plist.strip(), fmt=plistlib.FMT_XML)
        return {key: int(n) for key, n in properties.items() if isinstance(n, int | float)}
    except (ExpatError, ValueError, AttributeError, LookupError, OverflowError):
        return {}

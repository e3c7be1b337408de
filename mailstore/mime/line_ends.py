"""Mail is stored as it came, often with bare LF. IMAP and POP serve and count it with CRLF."""

from collections.abc import Iterator

_STEP = 1 << 20  # one call keeps the GIL until it returns


def to_crlf(raw: bytes) -> bytes:
    return b"".join(map(_converted, _pieces(raw)))


def for_smtp(raw: bytes) -> bytes:
    """A bare CR ends a line too, and the last line is ended (RFC 5321 section 2.3.8)."""
    pieces = [
        _converted(piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")) for piece in _pieces(raw)
    ]
    return b"".join([*pieces, b"" if raw.endswith((b"\r", b"\n")) else b"\r\n"])


def crlf_size(raw: bytes, start: int, end: int) -> int:
    """Of `raw[start:end]` within the whole, where a first LF may follow a CR."""
    bare = raw.count(b"\n", start, end) - raw.count(b"\r\n", max(start - 1, 0), end)
    return min(end, len(raw)) - start + bare


class Window:
    """Some of a message's stored bytes, addressed by offsets into the whole message with CRLF."""

    def __init__(self, raw: bytes, end: int) -> None:
        """It is placed by its end, since it may begin between a CR and its LF."""
        self._raw, self._text = raw, to_crlf(raw)
        self._start = end - len(self._text)
        self._last_found = (self._start, 0)

    def crlf(self, span: range) -> bytes:
        return self._text[span.start - self._start : span.stop - self._start]

    def stored(self, span: range) -> bytes:
        """For binary content, in which an LF ends no line."""
        return self._raw[self._place_of(span.start) : self._place_of(span.stop)]

    def _place_of(self, offset: int) -> int:
        """Parts are asked for in order, so it goes on from the last one."""
        at, place = self._last_found if self._last_found[0] <= offset else (self._start, 0)
        while at < offset:
            step = min(max((offset - at) // 2, 1), _STEP)  # which at most doubles
            at += crlf_size(self._raw, place, place + step)
            place += step
        self._last_found = (at, place)
        return place


def _pieces(raw: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(raw):
        end = start + _STEP + raw.startswith(b"\n", start + _STEP)
        yield raw[start:end]
        start = end


def _converted(raw: bytes) -> bytes:
    if b"\r" not in raw:
        return raw.replace(b"\n", b"\r\n")
    if raw.count(b"\n") == raw.count(b"\r\n"):
        return raw
    return raw.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")

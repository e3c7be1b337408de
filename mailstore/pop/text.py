"""A message on its way out, in pieces that may be cut anywhere. Each of its lines ends in CRLF."""

from collections.abc import AsyncIterable, AsyncIterator


async def stuffed(pieces: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """With each leading dot doubled, and the line that ends it (RFC 1939 section 3)."""
    last = b"\n"
    async for piece in pieces:
        yield (last + piece).replace(b"\n.", b"\n..")[1:]
        last = piece[-1:] or last
    yield b".\r\n" if last == b"\n" else b"\r\n.\r\n"


async def top(pieces: AsyncIterable[bytes], lines: int) -> AsyncIterator[bytes]:
    """The header, the empty line after it, and so many lines of the body."""
    tail: bytes | None = b"\n"  # of the header so far; None in the body
    async for piece in pieces:
        end = 0
        if tail is not None:
            seen = tail + piece
            if (blank := seen.find(b"\n\r\n")) < 0:
                tail = seen[-2:]
                yield piece
                continue
            end, tail = blank + 3 - len(tail), None
        if (here := piece.count(b"\n", end)) >= lines:
            rest = piece[end:].split(b"\n", lines)[-1]
            yield piece[: len(piece) - len(rest)]
            return
        lines -= here
        yield piece

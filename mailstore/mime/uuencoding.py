"""uuencoded files (POSIX `uuencode`), as a transfer encoding and in the middle of plain text."""

import binascii
import io
import re

from mailstore.mime.scanning import scan

_BEGIN = re.compile(r"^begin [0-7]{3,4} ++(\S.{0,1000}+)\n", re.MULTILINE)
_BEGIN_IN_BYTES = re.compile(_BEGIN.pattern.encode(), re.MULTILINE)
_LINES = re.compile(r"(?:[ -`]{0,90}+\n){1,1000}")
_END = re.compile(r"end[ \t]*+(?:\n|\Z)")


def decode_uuencoded(body: bytes) -> bytes:
    """Without a `begin` line, it was never encoded."""
    begin = next(scan(_BEGIN_IN_BYTES, body), None)
    return _decode_lines(body[begin.end() :]) if begin else body


def split_off_files(text: str, *, at_most: int) -> tuple[str, list[tuple[str, bytes]]]:
    """The text without its whole uuencoded files, and the name and content of each."""
    files: list[tuple[str, bytes]] = []
    pieces, kept_from = [], 0
    for begin in scan(_BEGIN, text):
        position = begin.end()
        while lines := _LINES.match(text, position):
            position = lines.end()
        if len(files) < at_most and (end := _END.match(text, position)):
            files.append((begin[1], _decode_lines(text[begin.end() : position].encode())))
            pieces.append(text[kept_from : begin.start()])
            kept_from = end.end()
    return "".join([*pieces, text[kept_from:]]), files


def _decode_lines(lines: bytes) -> bytes:
    content = bytearray()
    for written in io.BytesIO(lines):
        line = written.rstrip(b"\r\n")
        if line.rstrip() == b"end":
            break
        if not line:
            continue
        # Some encoders add a checksum to each line, or leave stray bits in its padding.
        size = (line[0] - 32) & 63
        try:
            content += binascii.a2b_uu(line[: 1 + (size * 4 + 2) // 3])
        except binascii.Error:
            continue
    return bytes(content)

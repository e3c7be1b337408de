"""Plain text from RTF, in which Outlook keeps the text of a winmail.dat.

It is read in one pass, since it comes from strangers and is read at delivery.
"""

import re
import struct
from dataclasses import dataclass, replace

from mailstore.mime.charsets import decode

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]{1,32}+)(?P<number>-?\d{1,9}+)? ?|\\'(?P<hex>[0-9a-fA-F]{2})"
    rb"|\\(?P<symbol>.)|(?P<brace>[{}])|(?P<text>[^\\{}\r\n]++)",
    re.DOTALL,
)
_UNSEEN_GROUPS = {
    *(b"*", b"fonttbl", b"colortbl", b"stylesheet", b"info", b"pict", b"objdata", b"fldinst"),
    *(b"header", b"footer", b"listtable", b"revtbl"),
}
_CHARACTERS = {
    **dict.fromkeys([b"par", b"line", b"row", b"sect", b"page", b"\n", b"\r"], "\n"),
    **dict.fromkeys([b"cell", b"~", b"emspace", b"enspace"], " "),
    b"tab": "\t", b"_": "-", b"emdash": "\u2014", b"endash": "\u2013", b"bullet": "\u2022",
    b"lquote": "\u2018", b"rquote": "\u2019", b"ldblquote": "\u201c", b"rdblquote": "\u201d",
}  # fmt: skip
_CODE_PAGES = {  # by \fcharset
    0: 1252, 128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258,
    177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250,
}  # fmt: skip

_UNCOMPRESSED = b"MELA"
_RING_BYTES = 4096
# What a compressor may refer to before it has written anything (MS-OXRTFCP section 2.1.2.1).
_PRELUDE = (
    rb"{\rtf1\ansi\mac\deff0\deftab720{\fonttbl;}{\f0\fnil \froman \fswiss \fmodern \fscript "
    rb"\fdecor MS Sans SerifSymbolArialTimes New RomanCourier{\colortbl\red0\green0\blue0"
    b"\r\n"
    rb"\par \pard\plain\f0\fs20\b\i\u\tab\tx"
)


@dataclass(slots=True)
class _Group:
    is_unseen: bool = False
    font: int | None = None
    fallback_bytes: int = 1  # that follow each \u, for readers without Unicode


class _Reader:
    def __init__(self) -> None:
        self.groups = [_Group()]
        self.code_pages: dict[int | None, int] = {None: 1252}  # by font
        self.pieces: list[str] = []
        self.undecoded = bytearray()
        self.to_skip = 0

    def add_bytes(self, data: bytes) -> None:
        if not self.groups[-1].is_unseen:
            self.undecoded += data[self.to_skip :]
        self.to_skip = max(0, self.to_skip - len(data))

    def flush(self) -> None:
        if self.undecoded:
            page = self.code_pages.get(self.groups[-1].font, self.code_pages[None])
            self.pieces.append(decode(bytes(self.undecoded), f"cp{page}"))
            self.undecoded.clear()
        self.to_skip = 0

    def obey(self, word: bytes, number: int) -> None:
        self.flush()
        group = self.groups[-1]
        if word == b"{":
            self.groups.append(replace(group))
        elif word == b"}" and len(self.groups) > 1:
            self.groups.pop()
        elif word in _UNSEEN_GROUPS:
            group.is_unseen = True
        elif word in (b"f", b"deff"):
            group.font = number
        elif word == b"fcharset" and number in _CODE_PAGES:
            self.code_pages[group.font] = _CODE_PAGES[number]
        elif word == b"ansicpg":
            self.code_pages[None] = number
        elif word == b"uc":
            group.fallback_bytes = max(0, number)
        elif word == b"u" and not group.is_unseen:
            self.pieces.append(chr(number % 0x10000))
            self.to_skip = group.fallback_bytes
        elif word in _CHARACTERS and not group.is_unseen:
            self.pieces.append(_CHARACTERS[word])


def text_from_rtf(source: bytes) -> str:
    reader, position = _Reader(), 0
    while token := _TOKEN.search(source, position):
        position, number = token.end(), int(token["number"] or 0)
        if token["word"] == b"bin":
            position += max(0, number)
        elif token["hex"]:
            reader.add_bytes(bytes([int(token["hex"], 16)]))
        elif token["text"] or token["symbol"] in (b"\\", b"{", b"}"):
            reader.add_bytes(token["text"] or token["symbol"])
        else:
            reader.obey(token["word"] or token["symbol"] or token["brace"], number)
    reader.flush()
    # What lies beyond the first plane is written as two surrogates.
    text = "".join(reader.pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "").strip()


def decompress_rtf(data: bytes, *, at_most: int) -> bytes:
    """MS-OXRTFCP: each bit of a control byte announces a literal, or a run from the last 4 KiB."""
    if data[8:12] == _UNCOMPRESSED:
        return data[16 : 16 + at_most]
    written, position = bytearray(bytes(_RING_BYTES) + _PRELUDE), 16
    start, control = len(written), 1
    while position + 2 < len(data) and len(written) - start < at_most:
        if control == 1:
            control, position = data[position] | 0x100, position + 1
        if control & 1:
            (run,) = struct.unpack_from(">H", data, position)
            distance = (len(written) - (run >> 4)) % _RING_BYTES
            if not distance:
                break
            for _ in range((run & 0xF) + 2):
                written.append(written[-distance])
        else:
            written.append(data[position])
        position += 1 + (control & 1)
        control >>= 1
    return bytes(written[start:])

"""The text of a document in each format. Only the child process imports this."""

import zipfile
from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from typing import Literal
from xml.parsers import expat

import office_oxide
import pypdfium2

_PIECE_BYTES = 64 << 10
_OPEN_DOCUMENT_TEXT = "urn:oasis:names:tc:opendocument:xmlns:text:1.0"
# Other elements, such as a span of bold letters, may stand in the middle of a word.
_BREAKS = {f"{_OPEN_DOCUMENT_TEXT} {name}" for name in ("p", "h", "s", "tab", "line-break")}
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def pieces_of(format: str, content: bytes) -> Iterator[str]:
    """Its text from the start, so that a caller who has enough can stop."""
    # Files are often named for the other generation of their format.
    is_old = content.startswith(_OLE_SIGNATURE)
    match format:
        case "pdf":
            return _pdf(content)
        case "word":
            return _office(content, "doc" if is_old else "docx")
        case "excel":
            return _office(content, "xls" if is_old else "xlsx")
        case "powerpoint":
            return _office(content, "ppt" if is_old else "pptx")
        case _:
            return _open_document(content)


def _pdf(content: bytes) -> Iterator[str]:
    with closing(pypdfium2.PdfDocument(content)) as document:
        for page in document:
            with closing(page):
                # PDFium puts this in place of a hyphen that breaks a word at the end of a line.
                yield page.get_textpage().get_text_range().replace("\ufffe", "") + "\n"


def _office(
    content: bytes, format: Literal["doc", "docx", "xls", "xlsx", "ppt", "pptx"]
) -> Iterator[str]:
    with office_oxide.Document.from_bytes(content, format) as document:
        yield document.plain_text()


def _open_document(content: bytes) -> Iterator[str]:
    found: list[str] = []

    def part_words(name: str, attributes: object = None) -> None:
        if name in _BREAKS:
            found.append(" ")

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = parser.EndElementHandler = part_words
    parser.CharacterDataHandler = found.append
    with zipfile.ZipFile(BytesIO(content)) as archive, archive.open("content.xml") as xml:
        while piece := xml.read(_PIECE_BYTES):
            parser.Parse(piece)
            yield "".join(found)
            found.clear()
    parser.Parse(b"", True)
    yield "".join(found)

"""A message's files as one ZIP archive, which any system can unpack into one folder."""

import re
import time
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from pathlib import PurePosixPath
from zipfile import ZipFile, ZipInfo

from mailstore.mime.file_types import download_name
from mailstore.mime.message import Attachment

_FORBIDDEN = re.compile(r'[\x00-\x1f/\\:*?"<>|]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)  # of Windows
_STEM_BYTES, _SUFFIX_BYTES = 200, 40  # with a number, they fit a file system's 255
_EARLIEST, _LATEST = 315_532_800, 4_354_819_198  # the times that the format can hold


def zipped(files: Sequence[Attachment], received_at: int) -> bytes:
    """Nothing is compressed, since most large files are so already."""
    dated = time.gmtime(min(max(received_at, _EARLIEST), _LATEST))[:6]
    with ZipFile(written := BytesIO(), "w") as archive:
        for name, file in zip(_distinct(map(download_name, files)), files, strict=True):
            archive.writestr(ZipInfo(name, dated), file.content)
    return written.getvalue()


def _distinct(names: Iterable[str]) -> Iterator[str]:
    """Also where case does not count, or how an accent is written."""
    taken = Counter[str]()
    for stem, suffix in map(_portable, names):
        name = stem + suffix
        wanted = _folded(name)
        while _folded(name) in taken:
            taken[wanted] += 1
            name = f"{stem} ({taken[wanted]}){suffix}"
        taken[_folded(name)] = 1
        yield name


def _portable(name: str) -> tuple[str, str]:
    name = _FORBIDDEN.sub("_", name).strip(". ") or "attachment"
    path = PurePosixPath(f"_{name}" if _DEVICE.match(name) else name)
    return _cut(path.stem, _STEM_BYTES), _cut(path.suffix, _SUFFIX_BYTES)


def _cut(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore").rstrip(". ")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name.casefold())

"""Bytes to text. A label means what the WHATWG Encoding Standard says, as in a browser."""

import codecs
import encodings
import encodings.aliases
import pkgutil
import re
from functools import lru_cache

import webencodings

_ASCII_LABELS = {"us-ascii", "ascii", "ansi_x3.4-1968"}
# The standard's decoders for these read more than Python's codecs of the same name.
_SUPERSETS = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}
# Python remembers every name that it was ever asked for, so it is asked only for those it has.
_PYTHON_LABELS = {
    *encodings.aliases.aliases,
    *(module.name for module in pkgutil.iter_modules(encodings.__path__)),
} - {"charmap", "idna", "punycode", "raw_unicode_escape", "undefined", "unicode_escape"}
# Python's names are read like the standard's. Its ISO-2022-JP-2 raises on some escapes.
_INSTEAD = {"ascii": None, "iso8859-1": "cp1252", "iso2022_jp_2": "iso2022_jp_ext"}
_HIRAGANA = re.compile(rb"(?:\x82[\x9f-\xf1]){3}")  # in Shift JIS; nonsense in windows-1252
_MISSPELT = {"chinesebig5": "big5", "gb2312_charset": "gb2312"}  # the names of Windows' constants
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(data: bytes, label: str | None, *, otherwise: str | None = None) -> str:
    """Read `data` as its label says.

    Under an ASCII, unknown or missing label, valid UTF-8 is UTF-8. Anything else is then read by
    the label `otherwise`, or as windows-1252 unless it is plainly Japanese.
    """
    codec = _codec(label)
    if codec is None:
        try:
            # An escape is ASCII, but in mail it means ISO 2022, which only a label can settle.
            if otherwise is None or b"\x1b" not in data:
                return data.decode().removeprefix("\ufeff").replace("\0", "")
        except UnicodeDecodeError:
            pass
        codec = _codec(otherwise) or ("cp932" if _HIRAGANA.search(data, 0, 4096) else "cp1252")
    if codec == "utf-16-le" and data.startswith(codecs.BOM_UTF16_BE):
        codec = "utf-16-be"
    text = data.decode(codec, "replace")
    if codec == "utf-8" and "\ufffd" in text and _is_never_utf8(data):
        text = data.decode("cp1252", "replace")
    if codec == "utf-7":  # the one codec that lets half of a surrogate pair through
        text = _SURROGATE.sub("\ufffd", text)
    return text.removeprefix("\ufeff").replace("\0", "")


def _is_never_utf8(data: bytes) -> bool:
    """Whether all its bytes above ASCII are invalid, and not just as a last letter that is cut."""
    uncut = codecs.getincrementaldecoder("utf-8")("replace").decode(data)
    return not uncut.isascii() and data.decode(errors="ignore").isascii()


def is_known(label: str) -> bool:
    return label.lower() in _ASCII_LABELS or _codec(label) is not None


def ascii_compatible(label: str | None) -> str | None:
    """`label`, unless it cannot be true of bytes that were just read as ASCII."""
    return None if (_codec(label) or "").startswith(("utf-16", "utf-32")) else label


def _codec(label: str | None) -> str | None:
    return _look_up(label[:50]) if label else None


@lru_cache(maxsize=256)
def _look_up(label: str) -> str | None:
    label = label.strip().lower()
    if label in _ASCII_LABELS:
        return None
    label = _MISSPELT.get(label, label)
    encoding = webencodings.lookup(label)
    if encoding and encoding.name not in ("replacement", "x-user-defined"):
        return _SUPERSETS.get(encoding.name, str(encoding.codec_info.name))
    name = encodings.normalize_encoding(label)
    if name not in _PYTHON_LABELS:
        return None
    try:
        b"    ".decode(name, "replace")
    except LookupError:  # no charset (base64, zlib), or one that only Windows has
        return None
    name = codecs.lookup(name).name
    return _INSTEAD.get(name, name)

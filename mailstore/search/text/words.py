"""What counts as a word, the same for mail and for queries.

A word is a run of letters and digits, without case or accents. Each emoji is a word. Scripts that
are written without spaces give every pair of neighbours, and then their last character alone, so
that each character starts exactly one word.
"""

import re
import unicodedata
from operator import add

import numpy as np

MAX_WORD_BYTES = 40

_FEW_BYTES = 400  # up to here, a list of the words is quicker than an array of the bytes

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar, Khmer
    "\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff"  # kana
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
    "\uac00-\ud7a3"  # Hangul
)
# Such text is wrapped anywhere, so a line break does not part two neighbours.
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+(?:\n[{_UNSPACED}]+)*")
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
# Marks that people leave out when they type. The vowel signs of Indic scripts are not among them.
_ACCENTS = re.compile(
    "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points
    "\u0610-\u061a\u0640\u064b-\u065f\u0670"  # Arabic vowels, and the stretching stroke
    "\ufe00-\ufe0f\U000e0100-\U000e01ef\U0001f3fb-\U0001f3ff]"  # variants and skin tones
)
# Letters that Unicode does not take apart.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "ʼ": " "}
)
_HALF_WIDTH_KANA = re.compile("[\uff66-\uff9f][\uff66-\uff9f]*")  # twice as fast as with +
# Ordering a run of combining marks takes quadratic time, in one call that holds the GIL. So a run
# far longer than any script has (UAX #15 section 13) is normalised in pieces.
_MARKS = re.compile(r"([^\w\s\x00-\x7f]{64,256})")
# Reaching on to the next ASCII letter makes a whole Russian paragraph one match.
BEYOND_ASCII = re.compile("[^\x00-\x7f][^a-zA-Z]*")
_ASCII_FOLDS = bytes(
    byte if byte > 127 else ord(chr(byte).lower()) if chr(byte).isalnum() else 32
    for byte in range(256)
)
_SHAPES = bytes(byte if byte == 32 else ord("x") for byte in range(256))
_TOO_LONG = b"x" * (MAX_WORD_BYTES + 1)


def split(text: str) -> list[bytes]:
    return spaced(text).split()


def spaced(text: str) -> bytes:
    """Its words, with one space between them."""
    folded = _folded(text)
    if len(folded) > MAX_WORD_BYTES and _TOO_LONG in folded.translate(_SHAPES):
        return b" ".join([word[:MAX_WORD_BYTES] for word in folded.split()])
    if len(folded) <= _FEW_BYTES:
        return b" ".join(folded.split())
    characters = np.frombuffer(folded, np.uint8)
    is_kept = characters != 32
    is_kept[1:] |= characters[:-1] != 32
    return bytes(characters[is_kept]).rstrip()


def split_uncut(text: str) -> list[bytes]:
    return _folded(text).split()


def _folded(text: str) -> bytes:
    if not text.isascii():
        text = BEYOND_ASCII.sub(_fold_stretch, compose(text.replace("\r\n", "\n")))
    return fold_ascii(text)


def fold_ascii(text: str) -> bytes:
    """Folds the ASCII characters, each to one byte: a letter, a digit or a space."""
    return text.encode().translate(_ASCII_FOLDS)


def compose(text: str) -> str:
    """`text` in a form that can be folded one character at a time."""
    if text.isascii():
        return text
    if not unicodedata.is_normalized("NFC", text):
        text = "".join([unicodedata.normalize("NFC", piece) for piece in _MARKS.split(text)])
    return _HALF_WIDTH_KANA.sub(lambda kana: unicodedata.normalize("NFKC", kana[0]), text)


def is_unspaced(character: str) -> bool:
    return _UNSPACED_CHARACTER.match(character) is not None


def fold_character(character: str) -> str:
    """What a character gives to a word: letters, nothing at all, or the space that ends it."""
    category = unicodedata.category(character)
    if _ACCENTS.match(character) or (category == "Cf" and character != "\u200b"):
        return ""
    # An emoji may be newer than Python's tables, and so have no category.
    if "\U0001f000" <= character <= "\U0001faff" or "\u2300" <= character <= "\u2bff":
        drawing = "\u2500" <= character <= "\u259f"
        if category in ("So", "Cn") and not drawing:
            return f" {character} "
    if category[0] not in "LMN":
        return character if character == "\n" else " "
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", apart)).translate(_PLAIN_LETTERS)
    return "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in plain)


class _Folds(dict[int, str]):
    """A table for `str.translate` that fills as characters are met."""

    def __missing__(self, code: int) -> str:
        folded = fold_character(chr(code))
        if len(self) < 100_000:
            self[code] = folded
        return folded


_FOLDS = _Folds()


def fold(text: str) -> str:
    return text.translate(_FOLDS)


def _fold_stretch(stretch: re.Match[str]) -> str:
    return _UNSPACED_RUN.sub(_pairs, fold(stretch[0]))


def _pairs(run: re.Match[str]) -> str:
    characters = run[0].replace("\n", "")
    return f" {' '.join(map(add, characters, characters[1:]))} {characters[-1]} "

"""Encoded words in headers (RFC 2047), read as leniently as senders write them."""

import binascii
import re

from mailstore.mime.charsets import decode, is_known
from mailstore.mime.transfer_encodings import decode_base64

# The charset may carry a language (RFC 2231 section 5). A word may touch the text around it.
_WORD = re.compile(r"=\?([^?*\s]*+)(?:\*[^?\s]*+)?\?([bq])\?((?>[^?]++|\?(?![=bq]))*+)\?=", re.I)
_RAW_LETTERS = re.compile(r"([\x00-\x7f]*+)([^\x00-\x7f]*+)")
_HIGH_BYTES = {byte: f"={byte:02X}" for byte in range(0x80, 0x100)}
_LINE_BREAKS = re.compile(r"[\r\n]+")


def with_raw_bytes_escaped(value: str) -> str:
    """In an undecoded value, so that bytes inside a word are read by that word's charset.

    Those that belie their label, by being UTF-8 or by not being it, stay like any raw bytes.
    """

    def escaped(word: re.Match[str]) -> str:
        data, label = word[3].encode("latin-1"), word[1].lower()
        if label in ("utf-8", "utf8"):
            fits = _is_utf8(binascii.a2b_qp(data))
        else:
            fits = not _is_utf8(data) and is_known(label) and "ascii" not in label
        return word[0].translate(_HIGH_BYTES) if fits and word[2] in "qQ" else word[0]

    return _WORD.sub(escaped, value)


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def decode_words(text: str) -> str:
    if "=?" not in text:
        return text
    pieces: list[str] = []
    # Senders split a character between words, so a run of one charset is decoded as a whole.
    run, charset, end = bytearray(), "", 0
    for word in _WORD.finditer(text):
        gap, label = text[end : word.start()], word[1].lower()
        adjacent = end > 0 and not gap.strip(" \t")
        if not adjacent or label != charset or label.startswith("utf-16"):  # each has its BOM
            pieces += decode(bytes(run), charset), "" if adjacent else gap
            run.clear()
        if word[2] in "bB":
            run += decode_base64(word[3].encode())
        else:
            for escaped, letters in _RAW_LETTERS.findall(word[3]):
                run += binascii.a2b_qp(escaped, header=True)
                if letters:
                    pieces += decode(bytes(run), label), letters
                    run.clear()
        charset, end = label, word.end()
    pieces += decode(bytes(run), charset), text[end:]
    return _LINE_BREAKS.sub(" ", "".join(pieces))

"""i;unicode-casemap (RFC 5051), by which IMAP compares text: for order, and for substrings."""

import unicodedata

_PIECE = 64 << 10  # characters, between which other threads get their turn


class _Mapping(dict[int, str]):
    """A table for `str.translate` that fills as characters are met."""

    def __missing__(self, code: int) -> str:
        title = chr(code).title()  # one that gives several characters has no simple title case
        mapped = unicodedata.normalize("NFKD", title if len(title) == 1 else chr(code))
        if len(self) < 100_000:
            self[code] = mapped
        return mapped


_MAPPING = _Mapping()


def casemap(text: str) -> str:
    if text.isascii():
        return text.upper()
    return "".join(text[at : at + _PIECE].translate(_MAPPING) for at in range(0, len(text), _PIECE))

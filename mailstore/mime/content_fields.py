"""What a part's Content- fields say of it (RFC 2045, 2183, 2231 and 3282), still undecoded."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice
from urllib.parse import quote

from msgspec import Struct

from mailstore.mime.fields import parameters

Parameters = tuple[tuple[bytes, bytes], ...]  # with names in lower case

_MAX_PARAMETERS = 200
_COMMON_BYTES = 50  # most parts have one of a few short types and encodings, and nothing else

_WORD = rb"[\w!#$%&'*+.^`{|}~-]{1,127}"
_TOKEN = re.compile(_WORD)
_MEDIA_TYPE = re.compile(rb'\s*+"?(%b)\s*+/\s*+(%b)' % (_WORD, _WORD))
# Brackets in the middle of a value are more often a file's name, as in `name=notes (1).txt`.
_COMMENT = re.compile(rb'("(?>[^"\\]++|\\.?)*+"?)|\([^()]*+\)(?=\s*+(?:[;,]|\Z))|\A\([^()]*+\)')
_CONTINUED = re.compile(r"([^*]+)\*(\d{1,3})(\*?)")


class Content(Struct, frozen=True, array_like=True, gc=False):
    """The type, the subtype, the encoding and the disposition are in lower case."""

    type: bytes = b"text"
    subtype: bytes = b"plain"
    parameters: Parameters = ()
    encoding: bytes = b"7bit"
    disposition: bytes | None = None
    disposition_parameters: Parameters = ()
    id: bytes | None = None
    description: bytes | None = None
    md5: bytes | None = None
    languages: tuple[bytes, ...] = ()
    location: bytes | None = None


def content_of(fields: Mapping[bytes, Sequence[bytes]], *, in_digest: bool) -> Content:
    """`fields` has the unfolded values of each lower-case name. The first of a name wins."""
    own = tuple([(name[8:], each[0]) for name, each in fields.items() if name[:8] == b"content-"])
    is_common = len(own) <= 2 and all(len(value) <= _COMMON_BYTES for _, value in own)
    return (_remembered if is_common else _content)(own, in_digest)


def _content(fields: Parameters, in_digest: bool) -> Content:
    first = dict(fields)
    content_type = _without_comments(first.get(b"type", b""))
    if named := _MEDIA_TYPE.match(content_type):
        type, subtype = named[1].lower(), named[2].lower()
    else:
        type, subtype = (b"message", b"rfc822") if in_digest else (b"text", b"plain")
    disposition = _without_comments(first.get(b"disposition", b""))
    languages = _without_comments(first.get(b"language", b""))
    return Content(
        type=type,
        subtype=subtype,
        parameters=_parameters(content_type),
        encoding=_first_word(_without_comments(first.get(b"transfer-encoding", b""))) or b"7bit",
        disposition=_first_word(disposition),
        disposition_parameters=_parameters(disposition),
        id=first.get(b"id"),
        description=first.get(b"description"),
        md5=first.get(b"md5"),
        languages=tuple(_TOKEN.findall(languages)) if languages else (),
        location=first.get(b"location"),
    )


_remembered = lru_cache(maxsize=1024)(_content)


def _without_comments(value: bytes) -> bytes:
    return _COMMENT.sub(rb"\1", value) if b"(" in value else value


def _first_word(value: bytes) -> bytes | None:
    found = _TOKEN.match(value.lstrip(b"\"' \t")) if value else None
    return found[0].lower() if found else None


def _parameters(value: bytes) -> Parameters:
    if b"=" not in value:
        return ()
    found = dict(islice(reversed(parameters(value.decode("latin-1")).items()), _MAX_PARAMETERS))
    if b"*" in value:
        found = _joined(found)
    return tuple([(name.encode("latin-1"), text.encode("latin-1")) for name, text in found.items()])


def _joined(found: dict[str, str]) -> dict[str, str]:
    """With each value that was continued (RFC 2231 section 3) in one piece, as IMAP gives it."""
    whole: dict[str, str] = {}
    continued: dict[str, list[tuple[int, bool, str]]] = defaultdict(list)
    for name, text in found.items():
        if piece := _CONTINUED.fullmatch(name):
            continued[piece[1]].append((int(piece[2]), bool(piece[3]), text))
        else:
            whole[name] = text
    for name, pieces in continued.items():
        pieces.sort()
        if any(is_escaped for _, is_escaped, _ in pieces):
            no_charset = "" if pieces[0][1] else "''"
            whole[f"{name}*"] = no_charset + "".join(
                text if is_escaped else quote(text, encoding="latin-1")
                for _, is_escaped, text in pieces
            )
        else:
            whole[name] = "".join(text for _, _, text in pieces)
    return whole

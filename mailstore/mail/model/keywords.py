"""Keywords, which are what mail apps call tags. Each is an atom, whose case does not count."""

import base64
import re

MAX_KEYWORD = 255

_KEYWORD = re.compile(rf"[^\x00-\x20\x7f-\U0010ffff(){{%*\"\\\]]{{1,{MAX_KEYWORD}}}")
_NOT_ASCII = re.compile(r"[^\x20-\x7e]+")
_NOT_IN_AN_ATOM = re.compile(r'[ (){%*"\\\]]')
_ROOM_FOR_A_NUMBER = 12

# Thunderbird's five tags have fixed keywords.
THUNDERBIRD_TAGS = {
    "$label1": "Important",
    "$label2": "Work",
    "$label3": "Personal",
    "$label4": "To Do",
    "$label5": "Later",
}
_OF_A_PROGRAM = re.compile(r"[$\\].*|(non|not)?junk|junkrecorded|redirected", re.IGNORECASE)


def is_keyword(text: str) -> bool:
    return _KEYWORD.fullmatch(text) is not None


def is_tag(keyword: str) -> bool:
    """Whether a person meant it as a tag, or an app as a note to itself."""
    return keyword.lower() in THUNDERBIRD_TAGS or not _OF_A_PROGRAM.fullmatch(keyword)


def tag_name_for(keyword: str) -> str:
    return THUNDERBIRD_TAGS.get(keyword.lower(), keyword)


def keyword_for(tag_name: str) -> str:
    """As Thunderbird spells a tag: other scripts in modified UTF-7, and `_` for a space."""
    keyword = _NOT_IN_AN_ATOM.sub("_", _NOT_ASCII.sub(_shifted, tag_name.strip()))
    keyword = keyword[: MAX_KEYWORD - _ROOM_FOR_A_NUMBER]
    return f"_{keyword}" if _OF_A_PROGRAM.fullmatch(keyword) else keyword


def _shifted(text: re.Match[str]) -> str:
    encoded = base64.b64encode(text[0].encode("utf-16-be"), b"+,").rstrip(b"=")
    return f"&{encoded.decode()}-"

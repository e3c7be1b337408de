"""Keywords, which are what mail apps call tags. Each is an atom, whose case does not count."""

import re
from contextlib import suppress

from mailstore.mail.model.criteria import Mark

MAX_KEYWORD = 255
# What JMAP calls the flags that IMAP writes with a backslash (RFC 8621 section 4.1.1).
SYSTEM_KEYWORDS: dict[str, Mark] = {
    "$seen": "seen",
    "$flagged": "starred",
    "$answered": "answered",
    "$draft": "draft",
}

_KEYWORD = re.compile(rf"[^\x00-\x20\x7f-\U0010ffff(){{%*\"\\\]]{{1,{MAX_KEYWORD}}}")
_TO_ESCAPE = re.compile(r'[^!-~]|["%&()*;<=>[\\\]{}]')
_ESCAPES = re.compile(r"(=[0-9a-f]{2})+", re.IGNORECASE)
_NEVER_ESCAPED = re.compile(r"[\x00-\x1f\x7f-\x9f0-9A-Za-z]")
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
    spelled = _ESCAPES.sub(_unescaped, keyword).strip()
    return THUNDERBIRD_TAGS.get(keyword.lower(), spelled or keyword)


def fixed_keyword_for(tag_name: str) -> str | None:
    folded = tag_name.strip().lower()
    return next((word for word, name in THUNDERBIRD_TAGS.items() if name.lower() == folded), None)


def keyword_for(tag_name: str) -> str:
    """As Thunderbird spells a tag, so that its tag of the same name is the same tag."""
    keyword = ""
    for character in tag_name.strip():
        spelled = f"={character.encode().hex('=')}" if _TO_ESCAPE.match(character) else character
        if len(keyword + spelled) > MAX_KEYWORD - _ROOM_FOR_A_NUMBER:
            break
        keyword += spelled
    return f"_{keyword}" if _OF_A_PROGRAM.fullmatch(keyword) else keyword


def _unescaped(escapes: re.Match[str]) -> str:
    """What only looks like an escape, as in `size=50`, stays as it is."""
    with suppress(UnicodeDecodeError):
        text = bytes.fromhex(escapes[0].replace("=", "")).decode()
        if not _NEVER_ESCAPED.search(text):
            return text
    return escapes[0]

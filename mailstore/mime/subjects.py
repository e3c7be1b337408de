"""The base subject: what stays the same through replies and forwards (RFC 5256 section 2.1).

The RFC's steps take prefixes and suffixes off until none is left. Here two indexes move towards
each other instead, so that a subject of nothing but prefixes costs linear time.
"""

import re

_REPLY_OR_FORWARD = (
    "re|fwd?"
    "|aw|wg|antw|doorst|sv|vs|vb|vl|fs"  # German, Dutch, Nordic
    "|tr|réf|rv|res|enc|r|rif|i"  # French, Spanish, Portuguese, Italian
    "|odp|pd|vá|továbbítás|ynt|[iİ]lt|atb|bls"  # Polish, Hungarian, Turkish, Latvian, Indonesian
    "|απ|σχετ|πρθ|отв|ответ|на|пересл|השב|הועבר|رد|إعادة توجيه"
    "|回复|回覆|答复|答覆|转发|轉寄|轉發|返信|転送|회신|답장|전달"
)
_TAG = r"\[[^\[\]]*+\] ?"
# A count of replies is written Re[2]:, Re(2): or Re^2:.
_LEADER = re.compile(
    rf" |(?:{_REPLY_OR_FORWARD}) ?(?:{_TAG}|\(\d+\) ?|\^\d+)?[:：]|(?P<tag>{_TAG})", re.IGNORECASE
)
_STANDARD_LEADER = re.compile(rf" |(?:re|fwd?) ?(?:{_TAG})?:|(?P<tag>{_TAG})", re.IGNORECASE)


def base_subject(subject: str) -> str:
    """`subject` without reply and forward marks or leading list tags. Its case is kept."""
    return _stripped(subject, _LEADER)[0]


def standard_base_subject(subject: str) -> tuple[str, bool]:
    """By the RFC's marks alone, which are English, and whether it had any."""
    return _stripped(subject, _STANDARD_LEADER)


def _stripped(subject: str, leaders: re.Pattern[str]) -> tuple[str, bool]:
    text = " ".join(subject.split())
    start, end, is_marked = 0, len(text), False
    while True:
        end = _before_trailers(text, start, end)
        while leader := leaders.match(text, start, end):
            if leader["tag"] and leader.end() == end:
                break  # a tag with nothing after it is the subject
            is_marked |= not leader["tag"] and leader[0] != " "
            start = leader.end()
        if end - start < 6 or text[start : start + 5].lower() != "[fwd:" or text[end - 1] != "]":
            return text[start:end], is_marked or end < len(text)
        start, end = start + 5, end - 1


def _before_trailers(text: str, start: int, end: int) -> int:
    while end > start:
        if text[end - 1] == " ":
            end -= 1
        elif text[max(start, end - 5) : end].lower() == "(fwd)":
            end -= 5
        else:
            break
    return end

"""What a reply's subject may have been before a help desk or an auto-responder added to it.

These are guesses, made from the shapes that programs use, in any language. A guess is linked with
the answered message's id alone. So a wrong one can at worst join two replies to one message.
"""

import re

from mailstore.mime.subjects import base_subject

MAX_CHARACTERS = 1000
_STARTS, _ENDS = 4, 3  # the most that are tried, beside the subject's own

_NUMBER = r"(?:#\s?\w[\w-]*+|\b[a-z]{2,10}[-:]?\d{3,}+\b)"  # such as #48213, INC0012345 and HD-482
_TICKET = (
    r"\b(?:case|ticket|request|incident|issue|ref|reference|id|vorgang|anfrage|dossier|caso)"
    r"(?: (?:id|no|nr|number))?[ .:#]{0,3}+[\w.-]{0,20}?\d[\w.:-]*+"
)
_DASH = r" [-\u2013\u2014|/]{1,2} "
_BRACKETS = r"\[[^\[\]]*+\]|\([^()]*+\)|\{[^{}]*+\}|<[^<>]*+>|\*{2,}+[^*]++\*{2,}+"

_PREFIX_END = re.compile(
    rf"(?:{_TICKET}|{_NUMBER}|^\d{{4,}}+|^(?:{_BRACKETS}))(?:{_DASH}|:? )|[:：](?!\d)|{_DASH}",
    re.IGNORECASE,
)
_SUFFIX = re.compile(
    rf"(?:{_DASH}| ?)(?:{_BRACKETS}|{_TICKET}|{_NUMBER})$|{_DASH}(?>(?!{_DASH}).)++$", re.IGNORECASE
)
_NAMES_A_TICKET = re.compile(rf"{_TICKET}|[\[({{]{_NUMBER}", re.IGNORECASE)
_QUOTED = re.compile(r'["“„«] ?([^"“”„«»]+?) ?["”“»]')
# "New topic (was: Old topic)" is how a person says that the topic has changed.
_FORMER_TOPIC = re.compile(r"[(\[](?:was|war|était|era)\b|\bwas(?::| re:)", re.IGNORECASE)
_MAY_HAVE_ADDITIONS = re.compile(r'[\d:：#\])}>*|/"“»”\u2013\u2014-]')


def earlier_subjects(base: str, *, is_marked: bool) -> list[str]:
    """Base subjects that lie within `base`. A subject `is_marked` by Re: or the like.

    Someone who reuses the reply button for "Invoice #1002" takes the mark off, and a program does
    not. So without the mark, only what is plainly a ticket's number is taken off the end.
    """
    if len(base) > MAX_CHARACTERS or not _MAY_HAVE_ADDITIONS.search(base):
        return []
    former = _FORMER_TOPIC.search(base)
    topic_end = former.start() if former else len(base)
    starts = [prefix.end() for prefix in _PREFIX_END.finditer(base, 0, topic_end)]
    ends = [len(base)]
    while len(ends) <= _ENDS and (suffix := _SUFFIX.search(base, 0, ends[-1])):
        if _FORMER_TOPIC.search(suffix[0]) or not (is_marked or _NAMES_A_TICKET.search(suffix[0])):
            break
        ends.append(suffix.start())
    found = [base[start:end] for start in (0, *starts[:_STARTS]) for end in ends if start < end]
    found += _QUOTED.findall(base, 0, topic_end)[:1]
    subjects = dict.fromkeys(map(base_subject, found))
    return [subject for subject in subjects if subject and subject != base]

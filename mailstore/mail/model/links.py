"""What ties a message to others.

A *link* is a hash of a base subject and one id: from Message-ID, In-Reply-To or References, or
the conversation that Outlook names in Thread-Index. Links are stored, so the hash never changes.

A reply whose subject a program has added to also has the links that it would have had without the
addition, but only to the message that it answers. That message needs no link but its own, so it
may come first or last, and one look-up finds either.
"""

import binascii
from collections.abc import Container
from hashlib import blake2b

from msgspec import Struct

from mailstore.mime.message import Mail
from mailstore.mime.subject_additions import earlier_subjects

FIRST_REFERENCES, LAST_REFERENCES = 8, 24
# A Thread-Index is a time and a GUID, and five more bytes for each reply (MS-OXOMSG 2.2.1.3).
_CONVERSATION_BYTES = 22


class Links(Struct, frozen=True, gc=False):
    stated: tuple[int, ...] = ()
    guessed: tuple[int, ...] = ()
    # Of a reply: those of the stated that name itself, and the message that it answers.
    own: int | None = None
    parent: int | None = None

    @property
    def all(self) -> tuple[int, ...]:
        return self.stated + self.guessed

    def needed(self, known: Container[int]) -> tuple[int, ...]:
        """A reply that has found its parent does not guess.

        Or "Re: Week 12: notes" would leave "notes" behind, for "Week 13: notes" to find. But one
        that is known already may only have found the References of its own replies.
        """
        return self.stated if self.parent in known and self.own not in known else self.all


def links_of(mail: Mail, base_subject: str) -> Links:
    references = (*mail.references, *mail.in_reply_to)
    conversation, is_reply = _conversation(mail.thread_index)
    ids = (mail.message_id, *references[:FIRST_REFERENCES], *references[-LAST_REFERENCES:])
    stated = tuple([_link(base_subject, id) for id in dict.fromkeys((*ids, conversation)) if id])
    parents = mail.in_reply_to or mail.references[-1:]
    if not (parents or is_reply):
        return Links(stated)
    parent = parents[0] if parents else conversation
    earlier = earlier_subjects(base_subject, is_marked=base_subject != mail.subject)
    guessed = {_link(subject, parent) for subject in earlier}.difference(stated)
    own = stated[0] if mail.message_id else None
    return Links(stated, tuple(sorted(guessed)), own, _link(base_subject, parent))


def _link(subject: str, id: str) -> int:
    text = " ".join(subject.casefold().split()) + "\x00" + id
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def _conversation(thread_index: str) -> tuple[str, bool]:
    """An id that no Message-ID can equal, and whether the message is a reply."""
    try:
        index = binascii.a2b_base64(thread_index + "==")
    except ValueError:
        return "", False
    if len(index) < _CONVERSATION_BYTES or not any(index[:_CONVERSATION_BYTES]):
        return "", False
    return f"conversation {index[:_CONVERSATION_BYTES].hex()}", len(index) > _CONVERSATION_BYTES

"""All that the index takes from a message's bytes."""

from collections.abc import Sequence

from msgspec import Struct

from mailstore.mime.message import Mail
from mailstore.search.text.header_keys import HeaderKeys, header_keys
from mailstore.search.text.tokens import has_document, tokenise


class Extract(Struct, frozen=True, gc=False):
    tokens: bytes = b""
    keys: HeaderKeys = HeaderKeys()
    has_document: bool = False


def extract(mail: Mail) -> Extract:
    return extract_many([mail])[0]


def extract_many(mails: Sequence[Mail]) -> list[Extract]:
    """Takes each step for all of them in turn, so that its code stays in the CPU's cache."""
    return [
        Extract(tokens, keys, bool(mail.attachments) and has_document(tokens))
        for mail, tokens, keys in zip(
            mails, list(map(tokenise, mails)), list(map(header_keys, mails)), strict=True
        )
    ]

"""All that the index takes from a message's bytes."""

from msgspec import Struct

from mailstore.mime.message import Mail
from mailstore.search.text.header_keys import HeaderKeys, header_keys
from mailstore.search.text.tokens import has_document, tokenise


class Extract(Struct, frozen=True, gc=False):
    tokens: bytes = b""
    keys: HeaderKeys = HeaderKeys()
    has_document: bool = False


def extract(mail: Mail) -> Extract:
    tokens = tokenise(mail)
    return Extract(tokens, header_keys(mail), bool(mail.attachments) and has_document(tokens))

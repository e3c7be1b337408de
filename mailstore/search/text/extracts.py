"""All that the index takes from a message's bytes."""

from msgspec import Struct

from mailstore.mime.message import Mail
from mailstore.search.text.header_keys import HeaderKeys, header_keys
from mailstore.search.text.tokens import tokenise


class Extract(Struct, frozen=True, gc=False):
    tokens: bytes = b""
    keys: HeaderKeys = HeaderKeys()


def extract(mail: Mail) -> Extract:
    return Extract(tokenise(mail), header_keys(mail))

"""How to leave the list that sent a message (RFC 2369 section 3.2, and RFC 8058)."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from mailstore.mime.encoded_words import decode_words
from mailstore.mime.message import Address, Mail

_BRACKETED = re.compile(r"<([^<>]*+)>")
_WEB = re.compile(r"https?://[^/?#]", re.IGNORECASE)
_MAILTO = re.compile(r"mailto:[^?]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Unsubscribe:
    url: str | None
    mailto: str | None
    one_click: bool  # a POST to `url` is enough


def unsubscribe_of(mail: Mail) -> Unsubscribe | None:
    """Other schemes are left out, since a client will make links of these."""
    value = decode_words(mail.written_header("list-unsubscribe"))
    written = _BRACKETED.findall(value) or value.split(",")
    uris = [uri for each in written if (uri := "".join(each.split())).isprintable()]
    web = list(filter(_WEB.match, uris))
    secure = [uri for uri in web if uri.lower().startswith("https:")]
    url, mailto = next(iter(secure or web), None), next(filter(_MAILTO.match, uris), None)
    post = decode_words(mail.written_header("list-unsubscribe-post")).strip().lower()
    one_click = bool(secure) and post == "list-unsubscribe=one-click"
    return Unsubscribe(url, mailto, one_click) if url or mailto else None


def request_by_mail(mailto: str, subscriber: Address) -> Mail:
    """What the URI asks for (RFC 6068), but to its first address alone, and with no other field."""
    path, _, query = mailto.partition(":")[2].partition("?")
    pairs = (field.partition("=") for field in reversed(query.split("&")))
    fields = {name.lower(): unquote(value) for name, _, value in pairs}
    return Mail(
        sender=subscriber,
        to=(Address(None, unquote(path).partition(",")[0]),),
        subject=fields.get("subject", "unsubscribe"),
        text=fields.get("body", "unsubscribe"),
    )

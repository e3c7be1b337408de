"""The text of a message that IMAP searches, beyond what its reader is shown first."""

import re
from collections.abc import Iterator
from functools import lru_cache

from mailstore.mime.charsets import decode
from mailstore.mime.html_text import MAX_HTML_READ, text_from_html
from mailstore.mime.message import Mail
from mailstore.mime.scanning import scan

_MAX_ATTACHED_BYTES = 4 << 20  # of all of a message's attachments that are text
_LINK = re.compile(r"""(?:https?://|mailto:)[^\s"'<>]{1,2000}+""")
# What servers write for each other. It is mostly unique, and would be most of the index.
_TRACE_FIELD = re.compile(
    r"(x-)?received|arc-.*|.*-signature|x-(gm|google|ms|microsoft|forefront|ymail)-.*"
)


@lru_cache(maxsize=1024)
def _is_trace(name: str) -> bool:
    return _TRACE_FIELD.fullmatch(name.lower()) is not None


def is_trace_field(name: str) -> bool:
    return len(name) < 100 and _is_trace(name)


def further_passages(mail: Mail) -> Iterator[str]:
    """All but `mail.text`."""
    yield from mail.further_texts()
    yield from unshown_passages(mail)


def unshown_passages(mail: Mail) -> Iterator[str]:
    """What only IMAP searches: where the HTML links to, attached texts, and attached headers."""
    if html := (mail.html or "")[:MAX_HTML_READ]:
        yield _links(html)
    allowance = _MAX_ATTACHED_BYTES
    for attachment in mail.every_attachment():
        if not allowance or not attachment.content_type.startswith(("text/", "message/")):
            continue
        inner = attachment.message
        if inner and attachment.content_type in ("message/rfc822", "message/global"):
            # Its text is among `further_texts`, and its files come next.
            header = "\n".join(header_lines(inner))[:allowance]
            html = (inner.html or "")[: min(MAX_HTML_READ, allowance - len(header))]
            allowance -= len(header) + len(html)
            yield from (header, _links(html))
            continue
        content = attachment.content[:allowance]
        allowance -= len(content)
        if attachment.content_type == "text/html":
            html = decode(content[:MAX_HTML_READ], attachment.charset)
            yield from (_links(html), text_from_html(html))
        else:
            yield decode(content, attachment.charset).replace("\r", "")


def header_lines(mail: Mail) -> list[str]:
    return [f"{name}: {'' if is_trace_field(name) else value}" for name, value in mail.headers]


def _links(html: str) -> str:
    return "\n".join(link[0].replace("&amp;", "&") for link in scan(_LINK, html))

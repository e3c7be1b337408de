"""Header fields that a writer adds to those which the server makes."""

import re
from collections.abc import Iterable

from mailstore.errors import InvalidRequest, TooLarge
from mailstore.mime.compose_fields import one_line
from mailstore.mime.message import Mail

Header = tuple[str, str]

_MAX_CHARACTERS = 32_000
_NAME = re.compile(r"[!-9;-~]{1,76}")  # RFC 5322 section 3.6.8
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]")
_RESERVED = {
    "names a sender or an envelope": (
        r"(.*-)?(from|sender|return-path|reply-to)|author|errors-to|resent-.*|(x-)?envelope-.*"
    ),
    "is made from the message's other fields": (
        r"to|cc|bcc|subject|date|message-id|in-reply-to|references|mime-version"
        r"|content-(?!language$).*|x-unfinished-.*"
    ),
    "is for mail servers to add": (
        r"(x-)?received(-.*)?|delivered-to|x-original-to|(.*-)?authentication-results|arc-.*"
        r"|(.*-)?(dkim|domainkey)-signature|bimi-(location|indicator)|x-r?spam.*"
    ),
    "says how a mailbox or a mail app keeps the message": (
        r"(x-)?status|x-(keywords|uid|imap|imapbase|gmail-labels|identity-key|account-key)|fcc"
        r"|x-(mailstore|mozilla|gm|evolution|kmail|apple|draft)(-.*)?"
    ),
}
_REASONS = {re.compile(names, re.IGNORECASE): reason for reason, names in _RESERVED.items()}
_OF_ARRIVAL = ("received", "delivered-to")


def checked(headers: Iterable[Header]) -> tuple[Header, ...]:
    headers = tuple(headers)
    for name, value in headers:
        if fault := _fault_of(name):
            raise InvalidRequest(f"The header {name[:80]!r} cannot be set: it {fault}.")
        if _CONTROL.search(value):
            raise InvalidRequest(f"The header {name!r} has a line break or a control character.")
    if sum(len(name) + len(value) for name, value in headers) > _MAX_CHARACTERS:
        raise TooLarge(f"A message's own headers may have {_MAX_CHARACTERS:,} characters.")
    return headers


def custom_in(draft: Mail) -> tuple[Header, ...]:
    """Mail that arrived and was then moved to Drafts has none, since others wrote its header."""
    if any(name.lower() in _OF_ARRIVAL for name, _ in draft.headers):
        return ()
    return tuple((name, one_line(value)) for name, value in draft.headers if not _fault_of(name))


def _fault_of(name: str) -> str | None:
    if not _NAME.fullmatch(name):
        return "must be at most 76 ASCII characters, with no space or colon"
    spelled = name.replace("_", "-")  # which some readers take for the same
    return next((reason for names, reason in _REASONS.items() if names.fullmatch(spelled)), None)

"""The options of `serve` for mail that comes and goes."""

from functools import partial
from typing import Annotated

from mailstore.cli.options import setting

_incoming = partial(setting, "Receiving mail")
_outgoing = partial(setting, "Sending mail")

Lmtp = Annotated[
    str | None,
    _incoming(
        "lmtp",
        "Take mail from the mail server here. Add ?from=ADDRESS,… to admit only those clients.",
        "HOST:PORT",
    ),
]
Socketmap = Annotated[
    str | None,
    _incoming(
        "socketmap",
        "Tell Postfix here which domains and recipients exist. It takes ?from= too.",
        "HOST:PORT",
    ),
]
DkimKeys = Annotated[
    str | None,
    _outgoing("dkim-keys", "Keep each domain's DKIM key here, for Rspamd to sign with.", "DIR"),
]
AuthservId = Annotated[
    str | None,
    _incoming(
        "authserv-id",
        "Believe the Authentication-Results that the mail server adds under this name.",
        "NAME",
    ),
]
RelayUrl = Annotated[
    str | None,
    _outgoing("relay", "Send mail through this smtp:// or smtps:// server.", "URL"),
]
MaxRecipients = Annotated[
    int, _outgoing("max-recipients", "The most recipients of one message.", "N", min=1)
]
DailyRecipients = Annotated[
    int,
    _outgoing("daily-recipients", "The most that an account writes to a day.", "N", min=0),
]
RetryHours = Annotated[
    float, _outgoing("retry-hours", "Hours until sending is given up.", "N", min=0)
]
WebhookUrl = Annotated[
    str | None, _incoming("webhook", "POST the summary of each new message here.", "URL")
]
WebhookSecret = Annotated[
    str | None, _incoming("webhook-secret", "The key that signs those requests.", "SECRET")
]
RspamdUrl = Annotated[
    str | None,
    _incoming(
        "rspamd",
        "Teach this Rspamd controller from moves to and from Spam. "
        "Its password is MAILSTORE_RSPAMD_PASSWORD.",
        "URL",
    ),
]
SieveBefore = Annotated[
    str | None,
    _incoming("sieve-before", "Run this Sieve script before every user's filters.", "FILE"),
]
SieveGlobal = Annotated[
    str | None,
    _incoming("sieve-global", "Scripts may include :global the NAME.sieve here.", "DIR"),
]

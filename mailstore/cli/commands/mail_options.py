"""The options of `serve` for mail that comes and goes."""

from typing import Annotated

import typer


def _option(name: str, help: str, *, metavar: str, min: int | None = None) -> object:
    return typer.Option(
        f"--{name}",
        envvar=f"MAILSTORE_{name.upper().replace('-', '_')}",
        help=help,
        metavar=metavar,
        min=min,
        rich_help_panel="Mail in and out",
    )


Lmtp = Annotated[
    str | None,
    _option(
        "lmtp",
        "Take mail from the mail server here. Add ?from=ADDRESS,… to admit only those clients.",
        metavar="HOST:PORT",
    ),
]
Socketmap = Annotated[
    str | None,
    _option(
        "socketmap",
        "Tell Postfix here which domains and recipients exist. It takes ?from= too.",
        metavar="HOST:PORT",
    ),
]
DkimKeys = Annotated[
    str | None,
    _option(
        "dkim-keys", "Keep each domain's DKIM key here, for Rspamd to sign with.", metavar="DIR"
    ),
]
AuthservId = Annotated[
    str | None,
    _option(
        "authserv-id",
        "Believe the Authentication-Results that the mail server adds under this name.",
        metavar="NAME",
    ),
]
RelayUrl = Annotated[
    str | None,
    _option("relay", "Send mail through this smtp:// or smtps:// server.", metavar="URL"),
]
MaxRecipients = Annotated[
    int, _option("max-recipients", "The most recipients of one message.", metavar="N", min=1)
]
DailyRecipients = Annotated[
    int,
    _option("daily-recipients", "The most that an account writes to a day.", metavar="N", min=0),
]
RetryHours = Annotated[
    float, _option("retry-hours", "Give up on sending after this long.", metavar="HOURS", min=0)
]
WebhookUrl = Annotated[
    str | None, _option("webhook", "POST the summary of each new message here.", metavar="URL")
]
WebhookSecret = Annotated[
    str | None, _option("webhook-secret", "The key that signs those requests.", metavar="SECRET")
]
WebhookNetworks = Annotated[
    str | None,
    _option(
        "webhook-networks",
        "Private networks that accounts' own webhooks may reach, with commas between.",
        metavar="NETWORKS",
    ),
]
RspamdUrl = Annotated[
    str | None,
    _option(
        "rspamd",
        "Teach this Rspamd controller from moves to and from Spam. "
        "Its password is MAILSTORE_RSPAMD_PASSWORD.",
        metavar="URL",
    ),
]
SieveBefore = Annotated[
    str | None,
    _option("sieve-before", "Run this Sieve script before every user's filters.", metavar="FILE"),
]
SieveGlobal = Annotated[
    str | None,
    _option("sieve-global", "Scripts may include :global the NAME.sieve here.", metavar="DIR"),
]

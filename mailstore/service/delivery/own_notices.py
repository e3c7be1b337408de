"""The messages that the server itself writes to an account's owner."""

import secrets
import time

from mailstore.accounts.model import Account
from mailstore.mime.compose_fields import wire_address
from mailstore.mime.message import Address, Mail


def notice_to(
    account: Account, subject: str, text: str, *, name: str | None = None, at: int | None = None
) -> Mail:
    """With a `name` and a time it is the same at every attempt, and so is stored once."""
    domain = wire_address(account.address).rpartition("@")[2]
    return Mail(
        sender=Address("Mail delivery", f"mailer-daemon@{domain}"),
        to=(Address(account.name or None, account.address),),
        subject=subject,
        sent_at=int(time.time()) if at is None else at,
        message_id=f"{name or secrets.token_hex(16)}@{domain}",
        headers=(("Auto-Submitted", "auto-generated"),),
        text=text,
    )

"""Accounts' webhooks. Commits write `webhooks`, and the task that posts writes the attempts."""

from mailstore.schema.table import Table

WEBHOOKS = Table(
    name="webhooks",
    comment="The webhooks of each account",
    partition="account",
    clustering={},
    values={"hooks": "blob"},
)

WEBHOOK_ATTEMPTS = Table(
    name="webhook_attempts",
    comment="How the last posts to each webhook went",
    partition="account",
    clustering={"hook": "text"},
    values={"attempts": "blob"},
)

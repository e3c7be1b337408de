"""Challenges are written by compare-and-set alone. The passkeys themselves are in `factors`."""

from mailstore.schema.table import Table

PASSKEY_CHALLENGES = Table(
    name="passkey_challenges",
    comment="What passkeys have lately been asked to sign; rows expire",
    partition="challenge",
    clustering={},
    values={
        "purpose": "text",
        "account": "text",
        "bond": "blob",
        "expires_at": "bigint",
        "spent_by": "text",
    },
)

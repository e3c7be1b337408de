"""Links by which people choose their own passwords."""

from mailstore.schema.table import Table

PASSWORD_LINKS = Table(
    name="password_links",
    comment="The invitation or reset link of each account, hashed; rows expire",
    partition="account",
    clustering={},
    values={
        "secret_hash": "blob",
        "password_mark": "text",
        "expires_at": "bigint",
        "made_by": "text",
    },
)

"""App passwords, and the record of sign-ins."""

from mailstore.schema.table import Table

APP_PASSWORDS = Table(
    name="app_passwords",
    comment="The app passwords of each account, hashed, and the last use of each",
    partition="account",
    clustering={"id": "text"},
    values={
        "secret_hash": "blob",
        "name": "text",
        "created_at": "bigint",
        "password_mark": "text",
        "used_at": "bigint",
        "used_protocol": "text",
        "used_client": "text",
    },
)

SIGN_INS = Table(
    name="sign_ins",
    comment="From where, how and with what each account has lately signed in; rows expire",
    partition="account",
    clustering={"id": "text"},
    values={
        "protocol": "text",
        "client": "text",
        "method": "text",
        "credential": "text",
        "name": "text",
        "signed_in_at": "bigint",  # in milliseconds, as is the next
        "ended_at": "bigint",
    },
)

"""Accounts.

All but `tokens`, `account_index` and `familiar_clients` are written by compare-and-set alone.
"""

from mailstore.schema.table import Table

ACCOUNTS = Table(
    name="accounts",
    comment="The addresses, settings and password hash of each account",
    partition="account",
    clustering={},
    values={
        "revision": "text",
        "removed": "boolean",
        "address": "text",
        "aliases": "text",
        "name": "text",
        "signature": "text",
        "quota": "bigint",
        "suspended": "boolean",
        "password_hash": "text",
        "created_at": "bigint",
        "administers": "text",
        "forward_to": "text",
        "keeps_copy": "boolean",
        "is_group": "boolean",
        "forward_is_own": "boolean",
        "factors": "text",
        "signatures": "text",
        "undo_send_seconds": "int",
        "trusted_in": "text",
    },
)

ADDRESS_CLAIMS = Table(
    name="address_claims",
    comment="The account that has claimed each address, alias and whole domain",
    partition="address",
    clustering={},
    values={"account": "text", "nonce": "text"},
)

TOKENS = Table(
    name="tokens",
    comment="The bearer tokens and sessions of each account, hashed",
    partition="account",
    clustering={"id": "text"},
    values={
        "secret_hash": "blob",
        "name": "text",
        "scopes": "text",
        "created_at": "bigint",
        "expires_at": "bigint",
        "password_mark": "text",
        "client": "text",
        "proof": "text",
        "proved_at": "bigint",
    },
)

ALLOWANCES = Table(
    name="allowances",
    comment="What has lately been taken from each rate limit",
    partition="subject",
    clustering={"name": "text"},
    values={"revision": "text", "taken": "blob"},
)

ACCOUNT_INDEX = Table(
    name="account_index",
    comment="The accounts in order of address; derived from accounts",
    partition="list",
    clustering={"address": "text", "account": "text"},
    values={},
)

ACCOUNT_TALLIES = Table(
    name="account_tallies",
    comment="How many accounts have an id that starts with each digit; derived from accounts",
    partition="digit",
    clustering={},
    values={"revision": "text", "settled": "bigint", "pending": "blob", "counted_at": "bigint"},
)

ACCOUNT_RECEIPTS = Table(
    name="account_receipts",
    comment="The change to an account that was made under each idempotency key; rows expire",
    partition="account",
    clustering={"key_hash": "blob"},
    values={"request": "blob", "password_hash": "text", "target": "text", "result": "blob"},
)

FAMILIAR_CLIENTS = Table(
    name="familiar_clients",
    comment="Hashes of the networks from which a mail app has signed in; rows expire",
    partition="account",
    clustering={"network": "text"},
    values={"signed_in_at": "bigint"},
)

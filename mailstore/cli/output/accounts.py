"""Accounts and tokens as the commands show them."""

from typing import Any

from rich.cells import cell_len
from rich.filesize import decimal

from mailstore.accounts.model import ALL_SCOPES, Account, Scope, Token
from mailstore.mail.model.summaries import rfc3339


def print_accounts(accounts: list[tuple[Account, int]]) -> None:
    heading = ("ADDRESS", "NAME", "USAGE", "QUOTA", "STATUS", "ALIASES")
    print_table([heading, *(_account_row(account, usage) for account, usage in accounts)])


def print_tokens(tokens: list[Token]) -> None:
    heading = ("ID", "KIND", "MADE BY", "SCOPES", "CREATED", "EXPIRES", "NAME")
    print_table([heading, *map(_token_row, tokens)])


def account_json(account: Account, usage: int) -> dict[str, Any]:
    return {
        "id": account.id,
        "address": account.address,
        "aliases": account.aliases,
        "name": account.name,
        "signature": account.signature,
        "quota": account.quota,
        "usage": usage,
        "suspended": account.suspended,
        "has_password": account.password_hash is not None,
        "second_factors": account.second_factors,
        "created_at": rfc3339(account.created_at),
        "administers": account.administers,
    }


def token_json(token: Token) -> dict[str, Any]:
    return {
        "id": token.id,
        "kind": token.kind,
        "made_by": token.made_by,
        "name": token.name,
        "scopes": [scope for scope in Scope if scope in token.scopes],
        "created_at": rfc3339(token.created_at),
        "expires_at": rfc3339(token.expires_at) if token.expires_at else None,
        "client": token.client,
    }


def _account_row(account: Account, usage: int) -> tuple[str, ...]:
    quota = "none" if account.quota is None else decimal(account.quota)
    status = "active" if account.password_hash else "tokens only"
    status = "suspended" if account.suspended else status
    return account.address, account.name, decimal(usage), quota, status, " ".join(account.aliases)


def _token_row(token: Token) -> tuple[str, ...]:
    scopes = "all" if token.scopes == ALL_SCOPES else ",".join(sorted(token.scopes))
    expires = rfc3339(token.expires_at) if token.expires_at else "never"
    created = rfc3339(token.created_at)
    return token.id, token.kind, token.made_by, scopes, created, expires, token.name


def print_table(rows: list[tuple[str, ...]]) -> None:
    """One line to a row, never wrapped or cut, so that `grep` works and ids can be copied."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell + " " * (n - cell_len(cell)) for cell, n in zip(row, widths, strict=True))
        print("  ".join(cells).rstrip())

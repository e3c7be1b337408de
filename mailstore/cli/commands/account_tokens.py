"""`mailstore account token`, `tokens` and `revoke`."""

import json
import time
from typing import Annotated

import typer

from mailstore.accounts import audit, tokens
from mailstore.accounts.model import ALL_SCOPES, Account, Scope, Token
from mailstore.accounts.sign_in import app_passwords
from mailstore.cli.amounts import parse_duration
from mailstore.cli.commands.account_options import Address, on_account
from mailstore.cli.options import Json, Store
from mailstore.cli.output.accounts import print_tokens, token_json
from mailstore.engines.port import Engine
from mailstore.errors import InvalidRequest


def token(
    address: Address,
    store: Store,
    scope: Annotated[
        list[str] | None,
        typer.Option(
            help=f"Any of {', '.join(Scope)}, with commas between.", show_default="all but admin"
        ),
    ] = None,
    expires: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Such as 90d.", show_default="never")
    ] = None,
    name: Annotated[str, typer.Option(help="What the token is for.")] = "",
) -> None:
    """Print a new bearer token, and nothing else."""
    scopes = _scopes(",".join(scope)) if scope else ALL_SCOPES
    lifetime = None if expires is None else parse_duration(expires)
    if lifetime == 0:
        raise InvalidRequest("A token must last for at least a second.")

    async def issue(engine: Engine, account: Account) -> tuple[str, Token]:
        expires_at = None if lifetime is None else round(time.time()) + lifetime
        secret, made = await tokens.issue(
            engine, account, name=name, scopes=scopes, expires_at=expires_at
        )
        detail = audit.detail_of({"id": made.id, "scopes": made.scopes})
        await audit.record(engine, audit.command_user(), "token.add", account.address, detail)
        return secret, made

    secret, _ = on_account(store, address, issue)
    print(secret)


def list_tokens(address: Address, store: Store, as_json: Json = False) -> None:
    """Show an account's tokens and sessions."""
    held = on_account(store, address, tokens.tokens_of)
    if as_json:
        print(json.dumps({"tokens": [token_json(each) for each in held]}))
    elif held:
        print_tokens(held)
    else:
        print(f"There are no tokens. To make one: mailstore account token {address}")


def revoke(
    address: Address,
    store: Store,
    token: Annotated[
        str | None, typer.Argument(help="An id from `account tokens`, or the token itself.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every token, session and app password.")
    ] = False,
) -> None:
    """End a token or session. Running servers refuse it within three seconds."""
    if everything == (token is not None):
        raise InvalidRequest("Name one token, or give --all.")
    token_id = None if token is None else tokens.id_of(token)

    async def end(engine: Engine, account: Account) -> None:
        if token_id is None:
            await tokens.revoke_all(engine, account)
            await app_passwords.revoke_all(engine, account)
        else:
            await tokens.revoke(engine, account, token_id)
        detail = "all" if token_id is None else f"id {token_id}"
        await audit.record(engine, audit.command_user(), "token.revoke", account.address, detail)

    on_account(store, address, end)
    print(f"Revoked {token_id or 'every token, session and app password'}")


def _scopes(text: str) -> frozenset[Scope]:
    try:
        return frozenset(map(Scope, text.lower().replace(",", " ").split()))
    except ValueError:
        raise InvalidRequest(f"{text!r} is not a list of scopes: {', '.join(Scope)}.") from None

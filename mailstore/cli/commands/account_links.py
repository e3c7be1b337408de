"""`mailstore account link`."""

import sys
import time
from datetime import UTC, datetime
from typing import Annotated

import typer

from mailstore.accounts import audit
from mailstore.accounts.model import Account
from mailstore.accounts.sign_in import links
from mailstore.accounts.sign_in.links import Link
from mailstore.cli.amounts import parse_duration
from mailstore.cli.commands.account_options import Address, on_account
from mailstore.cli.options import Store
from mailstore.engines.port import Engine
from mailstore.errors import InvalidRequest

_LOCAL = "http://localhost:8080"  # where `serve` listens by default

PublicHost = Annotated[
    str | None,
    typer.Option(
        envvar="MAILSTORE_PUBLIC_HOST",
        metavar="NAME",
        help="The host that the link leads to.",
        show_default=_LOCAL,
    ),
]


def link(
    address: Address,
    store: Store,
    expires: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION", help="Such as 3d.", show_default="7d to invite, 1d to reset"
        ),
    ] = None,
    public_host: PublicHost = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="End the account's link.")] = False,
) -> None:
    """Print a link, which works once, by which the user chooses a password."""
    if cancel and expires is not None:
        raise InvalidRequest("Give --expires or --cancel, not both.")
    if cancel:
        print(f"Cancelled the link of {on_account(store, address, _cancel).address}")
        return
    lifetime = None if expires is None else parse_duration(expires)

    async def make(engine: Engine, account: Account) -> tuple[str, Link]:
        expires_at = None if lifetime is None else int(time.time()) + lifetime
        secret, made = await links.make(engine, account, expires_at=expires_at)
        await audit.record(engine, audit.command_user(), "link.add", account.address, made.kind)
        return secret, made

    secret, made = on_account(store, address, make)
    print(links.url_of(_origin(public_host), secret))
    until = f"{datetime.fromtimestamp(made.expires_at, UTC):%Y-%m-%d %H:%M} UTC"
    print(
        f"This {made.kind} for {made.account.address} works once, until {until}.", file=sys.stderr
    )


def _origin(public_host: str | None) -> str:
    """People also give the host as a browser shows it, with its scheme."""
    origin = (public_host or _LOCAL).strip().rstrip("/")
    return origin if "://" in origin else f"https://{origin}"


async def _cancel(engine: Engine, account: Account) -> Account:
    await links.pending(engine, account)
    await links.cancel(engine, account.id)
    await audit.record(engine, audit.command_user(), "link.cancel", account.address)
    return account

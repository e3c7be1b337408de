"""`mailstore account app-password` and `sign-ins`."""

import json
from typing import Annotated

import typer

from mailstore.accounts import audit
from mailstore.accounts.model import Account
from mailstore.accounts.sign_in import app_passwords, history
from mailstore.cli.commands.account_options import Address, on_account
from mailstore.cli.options import Json, Store
from mailstore.cli.output import sign_ins as output
from mailstore.engines.port import Engine

app_password = typer.Typer(no_args_is_help=True, help="Make, list and revoke app passwords.")


@app_password.command()
def add(
    address: Address,
    store: Store,
    name: Annotated[str, typer.Option(help="The device or app that it is for.")],
) -> None:
    """Print a new app password, and nothing else. It outlives the account's password."""

    async def make(engine: Engine, account: Account) -> str:
        password, made = await app_passwords.make(engine, account, name=name, by_operator=True)
        await _record(engine, "token.add", account, f"app password {made.id}")
        return password

    print(on_account(store, address, make))


@app_password.command("list")
def list_(address: Address, store: Store, as_json: Json = False) -> None:
    """Show an account's app passwords, and when each was last used."""
    held = on_account(store, address, app_passwords.app_passwords_of)
    if as_json:
        print(json.dumps({"app_passwords": list(map(output.app_password_json, held))}))
    elif held:
        output.print_app_passwords(held)
    else:
        print("There are no app passwords.")


@app_password.command()
def revoke(
    address: Address,
    which: Annotated[
        list[str], typer.Argument(help="An id from `list`, or the app password itself.")
    ],
    store: Store,
) -> None:
    """End an app password. Running servers close its connections within seconds."""

    async def end(engine: Engine, account: Account) -> str:
        id = app_passwords.id_of(account, " ".join(which))
        await app_passwords.revoke(engine, account, id)
        await _record(engine, "token.revoke", account, f"app password {id}")
        return id

    print(f"Revoked {on_account(store, address, end)}")


def sign_ins(
    address: Address,
    store: Store,
    end: Annotated[
        str | None,
        typer.Option(metavar="ID", help="End one, with its session, app password or token."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show from where an account has signed in during the last 30 days."""

    async def listed(engine: Engine, account: Account) -> list[history.SignIn]:
        if end is not None:
            await history.end(engine, account, end)
            await _record(engine, "token.revoke", account, f"sign-in {end}")
        return await history.sign_ins_of(engine, account)

    found = on_account(store, address, listed)
    if as_json:
        print(json.dumps({"sign_ins": list(map(output.sign_in_json, found))}))
    elif found:
        output.print_sign_ins(found)
    else:
        print("Nobody has signed in during the last 30 days.")


async def _record(engine: Engine, action: str, account: Account, detail: str) -> None:
    await audit.record(engine, audit.command_user(), action, account.address, detail)

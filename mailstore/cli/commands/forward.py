"""`mailstore forward`: passing an account's mail on to other addresses."""

import json
from typing import Annotated

import typer

from mailstore.accounts import audit, directory, forwards
from mailstore.accounts.model import Account
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.accounts import print_table
from mailstore.mail.storage.worker import Worker

app = typer.Typer(no_args_is_help=True, help="Forward an account's mail, with or without a copy.")

Address = Annotated[str, typer.Argument(metavar="ACCOUNT", help="The account's address.")]


@app.command("set")
def set_forward(
    address: Address,
    to: Annotated[list[str], typer.Argument(metavar="TO...", help="Addresses here or elsewhere.")],
    store: Store,
    keeps_copy: Annotated[
        bool, typer.Option("--copy/--no-copy", help="Whether the account keeps the mail too.")
    ] = True,
) -> None:
    """Forward all new mail, in place of any forward that the account had."""
    _change(store, address, to, keeps_copy)


@app.command()
def remove(address: Address, store: Store) -> None:
    """Stop forwarding. What is in the outgoing queue still goes out."""
    _change(store, address, [], keeps_copy=True)


@app.command("list")
def list_forwards(store: Store, as_json: Json = False) -> None:
    """Show the accounts that forward their mail."""
    accounts = run(store, lambda worker: directory.all_accounts(worker.engine))
    found = [account for account in accounts if account.forward_to and not account.is_group]
    if as_json:
        shown = [
            {"account": a.address, "to": a.forward_to, "keep_copy": a.keeps_copy} for a in found
        ]
        print(json.dumps({"forwards": shown}))
    elif found:
        rows = [(a.address, "yes" if a.keeps_copy else "no", " ".join(a.forward_to)) for a in found]
        print_table([("ACCOUNT", "COPY", "TO"), *rows])
    else:
        print("No account forwards its mail.")


def _change(store: str, address: str, to: list[str], keeps_copy: bool) -> None:
    async def work(worker: Worker) -> Account:
        engine, actor = worker.engine, audit.command_user()
        account = await directory.find(engine, address)
        account = await forwards.set_forward(engine, account.id, to, keeps_copy=keeps_copy)
        detail = forwards.in_words(account)
        await audit.record(engine, actor, "account.forward", account.address, detail)
        return account

    account = run(store, work)
    print(f"Mail for {account.address} is forwarded {forwards.in_words(account)}")

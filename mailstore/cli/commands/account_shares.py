"""`mailstore account share`, `unshare` and `shares`."""

import json
from typing import Annotated

import typer

from mailstore.accounts import audit, directory, shares
from mailstore.accounts.model import Account
from mailstore.accounts.shares import Rights, ShareRow
from mailstore.cli.commands.account_options import Address, on_account
from mailstore.cli.options import Json, Store
from mailstore.cli.output.accounts import print_table
from mailstore.engines.port import Engine
from mailstore.errors import InvalidRequest
from mailstore.service.admin.sharing import record
from mailstore.service.sharing import end_share

Owner = Annotated[str, typer.Argument(metavar="OWNER", help="The account whose mailbox it is.")]
Delegate = Annotated[str, typer.Argument(metavar="DELEGATE", help="The account that is let in.")]

_MAY = {
    Rights.READ: "read",
    Rights.ORGANISE: "read and organise",
    Rights.SEND: "read, organise and send as",
}


def share(
    owner: Owner,
    delegate: Delegate,
    store: Store,
    rights: Annotated[
        str, typer.Option(metavar="|".join(Rights), help="Each includes those before it.")
    ] = Rights.READ.value,
) -> None:
    """Let another account into a mailbox, or change its rights there."""
    wanted = _rights(rights)

    async def grant(engine: Engine, account: Account) -> str:
        other = await directory.find(engine, delegate)
        await shares.grant(engine, account, other, wanted)
        await record(engine, audit.command_user(), account, other, wanted)
        said = f"{other.address} may now {_MAY[wanted]} {account.address}"
        return f"{said}, once that is no longer suspended" if account.suspended else said

    print(on_account(store, owner, grant))


def unshare(owner: Owner, delegate: Delegate, store: Store) -> None:
    """Shut an account out of a mailbox again, on its open connections too."""

    async def revoke(engine: Engine, account: Account) -> str:
        former = await end_share(engine, account, delegate)
        await record(engine, audit.command_user(), account, former, None)
        return f"{account.address} is no longer shared with {former.address}"

    print(on_account(store, owner, revoke))


def list_shares(address: Address, store: Store, as_json: Json = False) -> None:
    """Show who may open an account's mailbox, and which mailboxes it may open."""

    async def look(engine: Engine, account: Account) -> list[ShareRow]:
        given = await shares.given_by(engine, account.id)
        received = await shares.given_to(engine, account.id)
        return [
            *((account.address, each.delegate.address, each.rights) for each in given),
            *((each.account.address, account.address, each.rights) for each in received),
        ]

    rows = on_account(store, address, look)
    if as_json:
        shown = [dict(zip(("owner", "delegate", "rights"), row, strict=True)) for row in rows]
        print(json.dumps({"shares": shown}))
    elif rows:
        print_shares(rows)
    else:
        print(f"There are no shares. To make one: mailstore account share {address} DELEGATE")


def print_shares(rows: list[ShareRow]) -> None:
    print_table([("OWNER", "DELEGATE", "RIGHTS"), *rows])


def _rights(text: str) -> Rights:
    try:
        return Rights(text.strip().lower().replace("organize", "organise"))
    except ValueError:
        raise InvalidRequest(f"--rights takes one of {', '.join(Rights)}, not {text!r}.") from None

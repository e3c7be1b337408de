"""`mailstore account`: accounts, their aliases and their tokens."""

import json
import sys
from typing import Annotated

import typer

from mailstore.accounts import audit, directory, domain_index, domains, lifecycle, renaming, tokens
from mailstore.accounts.addresses import canonical, canonical_alias
from mailstore.accounts.model import Account, AccountSettings
from mailstore.accounts.sign_in import app_passwords
from mailstore.cli.amounts import parse_size_limit
from mailstore.cli.commands import (
    account_factors,
    account_import,
    account_links,
    account_shares,
    account_sign_ins,
    account_tokens,
)
from mailstore.cli.commands.account_options import (
    Address,
    Name,
    PasswordStdin,
    Quota,
    ask_password,
    on_account,
    read_password,
)
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.accounts import account_json, print_accounts
from mailstore.engines.port import Engine
from mailstore.errors import InvalidRequest
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.service import removal

app = typer.Typer(no_args_is_help=True, help="Make, change and remove accounts and their tokens.")
app.command("import")(account_import.import_)


@app.command()
def add(
    address: Address,
    store: Store,
    password_stdin: PasswordStdin = False,
    has_password: Annotated[
        bool, typer.Option(" /--no-password", help="Ask for none, as for a shared mailbox.")
    ] = True,
    name: Name = None,
    quota: Quota = None,
    as_json: Json = False,
) -> None:
    """Make an account. On a terminal this asks for its password."""
    address = canonical(address)
    settings = AccountSettings(name=name) if name else AccountSettings()
    if quota is not None:
        settings["quota"] = parse_size_limit(quota)
    if password_stdin and not has_password:
        raise InvalidRequest("Give --password-stdin or --no-password, not both.")
    if password_stdin:
        settings["password"] = read_password()
    elif has_password and sys.stdin.isatty():
        settings["password"] = ask_password()

    async def create(worker: Worker) -> Account:
        account = await lifecycle.create(worker.engine, address, **settings)
        # Its head is made now, or a server of an earlier format could be the first to make it.
        await heads.read_head(AccountStore(worker, account.id))
        await _record(worker.engine, "account.add", address, audit.detail_of(settings))
        return account

    account = run(store, create, create=True)
    if as_json:
        print(json.dumps(account_json(account, 0)))
    elif account.password_hash:
        print(f"Added {address}")
    else:
        print(f"Added {address} without a password, so only tokens and delegates reach it.")
        print(f"To give it one: mailstore account set {address} --password")
        print(f"To let its user choose one: mailstore account link {address}")


@app.command("list")
def list_accounts(
    store: Store,
    domain: Annotated[str | None, typer.Option(help="Only the accounts of this domain.")] = None,
    as_json: Json = False,
) -> None:
    """Show every account."""

    async def look(worker: Worker) -> list[tuple[Account, int]]:
        engine = worker.engine
        if domain is None:
            accounts = [each for each in await directory.all_accounts(engine) if not each.is_group]
        else:
            accounts = await domain_index.accounts(
                engine, (await domains.find(engine, domain)).name
            )
        return [
            (account, (await heads.read_head(AccountStore(worker, account.id))).head.usage)
            for account in accounts
        ]

    found = run(store, look)
    if as_json:
        print(json.dumps({"accounts": [account_json(*each) for each in found]}))
    elif found:
        print_accounts(found)
    else:
        print("There are no accounts. To make one: mailstore account add ADDRESS")


@app.command("set")
def set_account(
    address: Address,
    store: Store,
    name: Name = None,
    signature: Annotated[str | None, typer.Option(help="The text below its messages.")] = None,
    quota: Quota = None,
    suspended: Annotated[
        bool | None,
        typer.Option(
            "--suspend/--resume", help="Stop every session and token. Mail still arrives."
        ),
    ] = None,
    password: Annotated[
        bool | None,
        typer.Option("--password/--no-password", help="Ask for a new password, or take it away."),
    ] = None,
    password_stdin: PasswordStdin = False,
) -> None:
    """Change an account. A new password ends its sessions, and the credentials that they made."""
    settings = AccountSettings()
    if name is not None:
        settings["name"] = name
    if signature is not None:
        settings["signature"] = signature
    if quota is not None:
        settings["quota"] = parse_size_limit(quota)
    if suspended is not None:
        settings["suspended"] = suspended
    if password_stdin and password is False:
        raise InvalidRequest("Give --password-stdin or --no-password, not both.")
    if password_stdin:
        settings["password"] = read_password()
    elif password is not None:
        settings["password"] = ask_password() if password else None
    if not settings:
        raise InvalidRequest("Say what to change. See: mailstore account set --help")

    async def change(engine: Engine, account: Account) -> tuple[Account, list[str]]:
        held = await tokens.tokens_of(engine, account)
        apps = await app_passwords.app_passwords_of(engine, account)
        changed = await lifecycle.update(engine, account.id, by="operator", **settings)
        await _record(engine, "account.change", changed.address, audit.detail_of(settings))
        kept = {each.id for each in await tokens.tokens_of(engine, changed)}
        kept |= {each.id for each in await app_passwords.app_passwords_of(engine, changed)}
        ended = [f"token {t.id} {t.name}" for t in held if not (t.is_session or t.id in kept)]
        return changed, ended + [f"app password {a.id} {a.name}" for a in apps if a.id not in kept]

    changed, ended = on_account(store, address, change)
    print(f"Changed {changed.address}")
    for each in ended:
        print(f"Ended the {each}".rstrip(), file=sys.stderr)


@app.command()
def rename(
    address: Address,
    new_address: Annotated[str, typer.Argument(help="Its address from now on.")],
    store: Store,
    keep_alias: Annotated[
        bool,
        typer.Option(
            "--keep-alias/--no-alias", help="Keep the old address as an alias, or refuse its mail."
        ),
    ] = True,
) -> None:
    """Give an account another main address. Its mail, password and tokens stay."""

    async def move(engine: Engine, before: Account) -> tuple[Account, Account]:
        after = await renaming.rename(engine, before.id, new_address, keep_alias=keep_alias)
        if after.address != before.address:
            actor = audit.command_user()
            await audit.record_pair(engine, actor, "account.rename", before.address, after.address)
        return before, after

    before, after = on_account(store, address, move)
    if after.address == before.address:
        print(f"Its address is {after.address} already.")
    else:
        print(f"Renamed {before.address} to {after.address}")


@app.command()
def alias(
    address: Address,
    store: Store,
    aliases: Annotated[
        list[str] | None, typer.Argument(help="Addresses, or @domain to catch a whole domain.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take these aliases away.")] = False,
    as_json: Json = False,
) -> None:
    """Give an account more addresses, and show the aliases that it has then."""
    named = dict.fromkeys(map(canonical_alias, aliases or ()))
    if remove and not named:
        raise InvalidRequest("Name the aliases to remove.")
    change = lifecycle.remove_alias if remove else lifecycle.add_alias
    action, actor = "alias.remove" if remove else "alias.add", audit.command_user()

    async def change_all(engine: Engine, account: Account) -> Account:
        for each in named:
            account = await change(engine, account.id, each)
            await audit.record_pair(engine, actor, action, account.address, each)
        return account

    account = on_account(store, address, change_all)
    if as_json:
        print(json.dumps({"aliases": account.aliases}))
    else:
        print("\n".join(account.aliases) or f"{account.address} has no aliases.")


@app.command()
def remove(
    address: Address,
    store: Store,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Do not ask. Needed without a terminal.")
    ] = False,
) -> None:
    """Delete an account with all of its mail, for good. If it is cut short, run it again."""
    address = canonical(address)
    account_id = run(store, lambda worker: lifecycle.id_to_remove(worker.engine, address))
    if not yes:
        if not sys.stdin.isatty():
            raise InvalidRequest(
                f"There is no terminal to ask on. To delete {address} and all of its mail "
                "for good, add --yes."
            )
        typer.confirm(f"Delete {address} and all of its mail for good?", abort=True, err=True)

    async def delete(worker: Worker) -> None:
        await lifecycle.end(worker.engine, account_id)
        await _record(worker.engine, "account.remove", address)  # the rest may be cut short
        await removal.remove(worker, account_id)

    run(store, delete)
    print(f"Removed {address}")


async def _record(engine: Engine, action: str, address: str, detail: str = "") -> None:
    await audit.record(engine, audit.command_user(), action, address, detail)


app.command()(account_tokens.token)
app.command("tokens")(account_tokens.list_tokens)
app.command()(account_tokens.revoke)
app.command()(account_links.link)
app.add_typer(account_sign_ins.app_password, name="app-password")
app.command()(account_sign_ins.sign_ins)
app.command("reset-factors")(account_factors.reset_factors)
app.command()(account_shares.share)
app.command()(account_shares.unshare)
app.command("shares")(account_shares.list_shares)

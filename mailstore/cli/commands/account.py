"""`mailstore account`: accounts, their aliases and their tokens."""

import json
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

import typer

from mailstore.accounts import directory, lifecycle, tokens
from mailstore.accounts.addresses import canonical, canonical_alias
from mailstore.accounts.model import ALL_SCOPES, Account, AccountSettings, Scope, Token
from mailstore.accounts.passwords import MAX_PASSWORD
from mailstore.cli.amounts import parse_duration, parse_size
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.accounts import account_json, print_accounts, print_tokens, token_json
from mailstore.engines.port import Engine
from mailstore.errors import InvalidRequest
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.service import removal

T = TypeVar("T")

app = typer.Typer(no_args_is_help=True, help="Make, change and remove accounts and their tokens.")

Address = Annotated[str, typer.Argument(help="The account's address.")]
Name = Annotated[str | None, typer.Option(help="The name that its mail is sent under.")]
Quota = Annotated[
    str | None, typer.Option(metavar="SIZE", help="The most mail it may hold: 10GB, or none.")
]
PasswordStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password from standard input.")
]


@app.command()
def add(
    address: Address,
    store: Store,
    password_stdin: PasswordStdin = False,
    name: Name = None,
    quota: Quota = None,
    as_json: Json = False,
) -> None:
    """Make an account. On a terminal this asks for its password."""
    address = canonical(address)
    settings = AccountSettings(name=name or "", quota=None if quota is None else _quota(quota))
    if password_stdin:
        settings["password"] = _read_password()
    elif sys.stdin.isatty():
        settings["password"] = _ask_password()

    async def create(worker: Worker) -> Account:
        account = await lifecycle.create(worker.engine, address, **settings)
        # Its head is made now, or a server of an earlier format could be the first to make it.
        await heads.read_head(AccountStore(worker, account.id))
        return account

    account = run(store, create, create=True)
    if as_json:
        print(json.dumps(account_json(account, 0)))
    elif account.password_hash:
        print(f"Added {address}")
    else:
        print(f"Added {address} without a password, so only tokens reach it.")
        print(f"To give it one: mailstore account set {address} --password")


@app.command("list")
def list_accounts(store: Store, as_json: Json = False) -> None:
    """Show every account."""

    async def look(worker: Worker) -> list[tuple[Account, int]]:
        return [
            (account, (await heads.read_head(AccountStore(worker, account.id))).head.usage)
            for account in await directory.all_accounts(worker.engine)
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
    """Change an account. A new password ends its sessions, and the tokens that they made."""
    settings = AccountSettings()
    if name is not None:
        settings["name"] = name
    if signature is not None:
        settings["signature"] = signature
    if quota is not None:
        settings["quota"] = _quota(quota)
    if suspended is not None:
        settings["suspended"] = suspended
    if password_stdin and password is False:
        raise InvalidRequest("Give --password-stdin or --no-password, not both.")
    if password_stdin:
        settings["password"] = _read_password()
    elif password is not None:
        settings["password"] = _ask_password() if password else None
    if not settings:
        raise InvalidRequest("Say what to change. See: mailstore account set --help")

    async def change(engine: Engine, account: Account) -> tuple[Account, list[Token]]:
        held = await tokens.tokens_of(engine, account)
        changed = await lifecycle.update(engine, account.id, **settings)
        kept = {each.id for each in await tokens.tokens_of(engine, changed)}
        return changed, [each for each in held if not (each.is_session or each.id in kept)]

    changed, ended = _on_account(store, address, change)
    print(f"Changed {changed.address}")
    for each in ended:
        print(f"Ended the token {each.id} {each.name}".rstrip(), file=sys.stderr)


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

    async def change_all(engine: Engine, account: Account) -> Account:
        for each in named:
            account = await change(engine, account.id, each)
        return account

    account = _on_account(store, address, change_all)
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
    run(store, lambda worker: removal.remove(worker, account_id))
    print(f"Removed {address}")


@app.command()
def token(
    address: Address,
    store: Store,
    scope: Annotated[
        list[str] | None,
        typer.Option(help=f"Any of {', '.join(Scope)}, with commas between.", show_default="all"),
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
        return await tokens.issue(engine, account, name=name, scopes=scopes, expires_at=expires_at)

    secret, _ = _on_account(store, address, issue)
    print(secret)


@app.command("tokens")
def list_tokens(address: Address, store: Store, as_json: Json = False) -> None:
    """Show an account's tokens and sessions."""
    held = _on_account(store, address, tokens.tokens_of)
    if as_json:
        print(json.dumps({"tokens": [token_json(each) for each in held]}))
    elif held:
        print_tokens(held)
    else:
        print(f"There are no tokens. To make one: mailstore account token {address}")


@app.command()
def revoke(
    address: Address,
    store: Store,
    token: Annotated[
        str | None, typer.Argument(help="An id from `account tokens`, or the token itself.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every token and session.")] = False,
) -> None:
    """End a token or session. Running servers refuse it within three seconds."""
    if everything == (token is not None):
        raise InvalidRequest("Name one token, or give --all.")
    if token is None:
        _on_account(store, address, tokens.revoke_all)
        print("Revoked every token and session")
    else:
        token_id = tokens.id_of(token)
        _on_account(
            store, address, lambda engine, account: tokens.revoke(engine, account, token_id)
        )
        print(f"Revoked {token_id}")


def _on_account(store: str, address: str, work: Callable[[Engine, Account], Awaitable[T]]) -> T:
    async def found(worker: Worker) -> T:
        return await work(worker.engine, await directory.find(worker.engine, address))

    return run(store, found)


def _quota(text: str) -> int | None:
    return None if text.lower() in ("none", "unlimited") else parse_size(text)


def _scopes(text: str) -> frozenset[Scope]:
    try:
        return frozenset(map(Scope, text.lower().replace(",", " ").split()))
    except ValueError:
        raise InvalidRequest(f"{text!r} is not a list of scopes: {', '.join(Scope)}.") from None


def _ask_password() -> str:
    if not sys.stdin.isatty():
        raise InvalidRequest("There is no terminal to ask on. Use --password-stdin.")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


def _read_password() -> str:
    """Neither a byte order mark nor a final line break is part of the password."""
    try:
        password = sys.stdin.buffer.read(8 * MAX_PASSWORD).decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise InvalidRequest("The password on standard input is not UTF-8.") from None
    if "\n" in password:
        raise InvalidRequest("The password on standard input must be one line.")
    return password

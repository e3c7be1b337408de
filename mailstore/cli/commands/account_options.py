"""What the commands of `mailstore account` share."""

import sys
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

import typer

from mailstore.accounts import directory
from mailstore.accounts.hashes.passwords import MAX_PASSWORD
from mailstore.accounts.model import Account
from mailstore.cli.options import run
from mailstore.engines.port import Engine
from mailstore.errors import InvalidRequest
from mailstore.mail.storage.worker import Worker

T = TypeVar("T")

Address = Annotated[str, typer.Argument(help="The account's address.")]
Name = Annotated[str | None, typer.Option(help="The name that its mail is sent under.")]
Quota = Annotated[
    str | None, typer.Option(metavar="SIZE", help="The most mail it may hold: 10GB, or none.")
]
PasswordStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password from standard input.")
]


def on_account(store: str, address: str, work: Callable[[Engine, Account], Awaitable[T]]) -> T:
    async def found(worker: Worker) -> T:
        return await work(worker.engine, await directory.find(worker.engine, address))

    return run(store, found)


def ask_password() -> str:
    if not sys.stdin.isatty():
        raise InvalidRequest("There is no terminal to ask on. Use --password-stdin.")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


def read_password() -> str:
    """Neither a byte order mark nor a final line break is part of the password."""
    try:
        password = sys.stdin.buffer.read(8 * MAX_PASSWORD).decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise InvalidRequest("The password on standard input is not UTF-8.") from None
    if "\n" in password:
        raise InvalidRequest("The password on standard input must be one line.")
    return password

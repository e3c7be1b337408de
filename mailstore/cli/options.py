"""What the commands share: their common options, and a worker to run on."""

import asyncio
import gc
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import platformdirs
import typer

from mailstore.accounts.addresses import domain_of
from mailstore.admin.upgrading import accounts as upgrading
from mailstore.admin.upgrading.domains import in_doubt
from mailstore.engines.connect import open_engine
from mailstore.engines.sqlite.database import file_in, holds_store
from mailstore.engines.url import is_url
from mailstore.mail.model.values import FORMAT
from mailstore.mail.storage.worker import Worker

T = TypeVar("T")

STORE_HELP = "A directory for the embedded engine, or cassandra://host/keyspace."

_PROGRESS_SECONDS = 3
_DOUBT = """\
{alias}, an alias of {owner}, is in a domain that has no account here. Mail that is sent \
to it from here now goes to the relay.
  If {domain} is yours: mailstore domain add {domain}
  If it is not: mailstore account alias {owner} {alias} --remove"""


def default_store() -> str:
    return platformdirs.user_data_dir("mailstore")


def variable_of(option: str) -> str:
    return f"MAILSTORE_{option.upper().replace('-', '_')}"


def setting(
    panel: str, name: str, help: str, metavar: str, *, can_negate: bool = False, **details: Any
) -> Any:
    """An option of `serve`, which the environment and the settings file can give too."""
    return typer.Option(
        f"--{name}/--no-{name}" if can_negate else f"--{name}",
        envvar=variable_of(name),
        show_envvar=False,
        help=help,
        metavar=metavar,
        rich_help_panel=panel,
        **details,
    )


Store = Annotated[
    str,
    typer.Option(
        "--store",
        envvar="MAILSTORE_STORE",
        default_factory=default_store,
        show_default="the user's data directory",
        help=STORE_HELP,
    ),
]
Json = Annotated[bool, typer.Option("--json", envvar="MAILSTORE_JSON", help="Print JSON.")]


def run(
    store: str,
    work: Callable[[Worker], Awaitable[T]],
    *,
    create: bool = False,
    announce: bool = True,
    upgrade: bool = True,
) -> T:
    """`create` is for the few commands that mean to make an embedded store where there is none.

    With `announce`, that is said. With `upgrade`, an embedded store of an earlier format is first
    brought to today's.
    """
    is_new = create and not is_url(store) and not holds_store(Path(store))

    async def on_worker() -> T:
        worker = Worker(await open_engine(store, create=create))
        try:
            if is_new and announce:
                print(f"Made a new store at {file_in(Path(store)).parent}", file=sys.stderr)
            if upgrade and not is_url(store) and not await upgrading.is_upgraded(worker.engine):
                await upgrade_accounts(worker)
            return await work(worker)
        finally:
            await worker.close()

    gc.set_threshold(20_000)  # with the stock 700, the rows of one commit are walked many times
    return asyncio.run(on_worker())


async def upgrade_accounts(worker: Worker) -> int:
    """Says on standard error how far it has come, at most every few seconds."""
    said = time.monotonic()

    def tell(progress: upgrading.Progress) -> None:
        nonlocal said
        if time.monotonic() - said > _PROGRESS_SECONDS:
            said = time.monotonic()
            share = progress.numbers_done / max(progress.numbers, 1)
            accounts = f"{progress.accounts_done:,} of {progress.accounts:,} accounts"
            print(f"Upgrading: {share:.0%} of the mail, and {accounts}", file=sys.stderr)

    if upgraded := await upgrading.upgrade(worker, tell):
        print(f"Accounts upgraded to format {FORMAT}: {upgraded:,}", file=sys.stderr)
    for alias, owner in (await in_doubt(worker.engine)).items():
        print(_DOUBT.format(alias=alias, owner=owner, domain=domain_of(alias)), file=sys.stderr)
    return upgraded

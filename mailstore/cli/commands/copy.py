"""`mailstore copy`."""

import json
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from mailstore.accounts import directory
from mailstore.admin import copying
from mailstore.cli.options import Json, Store, run
from mailstore.engines.connect import open_engine
from mailstore.engines.sqlite.engine import SqliteEngine
from mailstore.engines.url import is_url
from mailstore.errors import InvalidRequest
from mailstore.mail.storage.worker import Worker


def copy(
    store: Store,
    to: Annotated[str, typer.Option(envvar="MAILSTORE_TO", help="A migrated Cassandra store.")],
    as_json: Json = False,
) -> None:
    """Copy every account of a stopped embedded store to Cassandra."""
    if is_url(store) or not is_url(to):
        raise InvalidRequest("copy takes a directory as --store, and a cassandra:// URL as --to.")

    async def work(worker: Worker) -> list[str]:
        source, target, console = worker.engine, await open_engine(to), Console(stderr=True)
        assert isinstance(source, SqliteEngine)
        try:
            with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
                tables = bar.add_task("Copying", total=len(copying.ORDER))
                await copying.copy(source, target, lambda table: bar.advance(tables))
        finally:
            await target.close()
        return [account.address for account in await directory.all_accounts(source)]

    copied = run(store, work)
    plural = "s" * (len(copied) != 1)
    print(
        json.dumps({"accounts": copied}) if as_json else f"Copied {len(copied):,} account{plural}"
    )

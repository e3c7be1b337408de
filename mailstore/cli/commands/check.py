"""`mailstore check`."""

import json
import os
from contextlib import nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track

from mailstore.accounts import directory
from mailstore.admin.backups import contents, files
from mailstore.admin.checking import checker
from mailstore.admin.checking.checker import Report
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.checks import describe
from mailstore.errors import InvalidRequest, NotFound
from mailstore.mail.storage.worker import AccountStore, Worker


def check(
    store: Store,
    address: Annotated[str | None, typer.Argument(help="By default, every account.")] = None,
    repair: Annotated[
        bool, typer.Option("--repair", help="Mend what can be mended, and remove stray bodies.")
    ] = False,
    backups: Annotated[
        Path | None,
        typer.Option(
            "--from", help="Mend the object store's parts from this directory of backups."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Verify indexes, counts and bodies. Exits with 1 if any difference is left."""
    if backups and not repair:
        raise InvalidRequest("--from needs --repair.")
    spares = contents.parts_in(backups).spare if backups else None

    async def work(worker: Worker) -> dict[str, Report]:
        engine, reports, console = worker.engine, {}, Console(stderr=True)
        accounts = (
            [await directory.find(engine, address)]
            if address
            else await directory.all_accounts(engine)
        )
        quiet = not console.is_terminal
        for account in track(accounts, "Checking", console=console, transient=True, disable=quiet):
            with suppress(NotFound):  # it was removed meanwhile
                account_store = AccountStore(worker, account.id)
                reports[account.address] = await checker.check(
                    account_store, repair=repair, spares=spares
                )
        return reports

    with files.reading(backups) if backups else nullcontext():
        reports = run(store, work)
    if as_json:
        print(json.dumps({"accounts": [{"address": a, **asdict(r)} for a, r in reports.items()]}))
    else:
        print("\n".join(map(describe, reports, reports.values())) or "There are no accounts.")
    if any(report.differences for report in reports.values()):
        raise typer.Exit(1)
    if any(report.unchecked for report in reports.values()):
        raise typer.Exit(os.EX_TEMPFAIL)

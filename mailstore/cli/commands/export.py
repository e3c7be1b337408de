"""`mailstore export`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from mailstore.accounts import audit, directory
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.progress import progress_bar, say
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.transfer.outbound.exporting import Exported, export_mail
from mailstore.transfer.outbound.writers import Format


def export(
    address: Annotated[str, typer.Argument(help="The account's address.")],
    path: Annotated[Path, typer.Argument(help="A new or empty directory, or an earlier export.")],
    store: Store,
    format: Annotated[
        Format,
        typer.Option(
            envvar="MAILSTORE_FORMAT",
            case_sensitive=False,
            help="One mbox file for each folder, or a Maildir++.",
        ),
    ] = Format.MBOX,
    as_json: Json = False,
) -> None:
    """Export all of an account's mail, with its folders, tags, flags and dates.

    Into an earlier export it writes only what has changed, and removes what was destroyed.
    """

    async def work(worker: Worker) -> Exported:
        account = await directory.find(worker.engine, address)
        with progress_bar() as show:
            done = await export_mail(
                AccountStore(worker, account.id),
                path,
                format,
                on_progress=lambda at: show(f"{at.done} exported", at.done, at.total),
            )
        detail = f"{done.messages} messages"
        await audit.record(
            worker.engine, audit.command_user(), "mail.export", account.address, detail
        )
        return done

    done = run(store, work)
    for message in done.missing:
        say(f"Skipped: message {message} has no body; run `mailstore check`.")
    counts = {"exported": done.written, "folders": done.folders, "skipped": len(done.missing)}
    there = done.messages - done.written
    line = f"{done.written} exported to {path}" + f", {there} already there" * bool(there)
    typer.echo(json.dumps(counts | {"already_there": there}) if as_json else line)
    if done.missing:
        raise typer.Exit(1)

"""`mailstore import` and `mailstore export`."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from mailstore.accounts import directory
from mailstore.cli.options import Json, Store, run
from mailstore.errors import NotFound, OverQuota
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.transfer import sources
from mailstore.transfer.exporting import Exported, export_mail
from mailstore.transfer.found import Choice, NamePath, Position, Skipped
from mailstore.transfer.importing import Tally, import_mail
from mailstore.transfer.writers import Format

Address = Annotated[str, typer.Argument(help="The account's address.")]


def import_(
    address: Address,
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="Messages, mbox files, Maildirs, .pst files, or directories or archives of them.",
        ),
    ],
    store: Store,
    folder: Annotated[
        str | None,
        typer.Option(
            envvar="MAILSTORE_FOLDER",
            show_default="the inbox",
            help="Where mail goes if its source names no folder. Made if missing.",
        ),
    ] = None,
    index: Annotated[
        bool,
        typer.Option(
            envvar="MAILSTORE_INDEX",
            help="Build the search index on the way, or leave that to the first search.",
        ),
    ] = True,
    as_json: Json = False,
) -> None:
    """Import mail. A second run adds only what is new."""
    for path in paths:
        if not os.path.lexists(path):
            raise NotFound(f"{_printable(str(path))} does not exist.")

    built_in: dict[str, str] = {}

    def note(choice: Choice) -> None:
        if choice.lost_to is None:
            built_in[choice.built_in.lower()] = "/".join(choice.source)
        _say(_sentence(choice))

    async def work(worker: Worker) -> Tally:
        account_store = await _store(worker, address)
        with _progress_bar() as show:
            return await import_mail(
                account_store,
                partial(sources.find, paths),
                folder=folder,
                index=index,
                on_progress=lambda tally: show(_counts(tally), tally.position),
                on_choice=note,
                on_skipped=_name_skipped,
                on_notice=lambda notice: _say(notice.text),
            )

    try:
        tally = run(store, work)
    except OverQuota as error:
        advice = "What fitted is imported; raise the quota and run this again for the rest."
        raise OverQuota(f"{error} {advice}") from error
    counts = {"added": tally.added, "already_there": tally.already_there, "skipped": tally.skipped}
    typer.echo(json.dumps({**counts, "built_in": built_in}) if as_json else _counts(tally))
    if tally.skipped:
        raise typer.Exit(1)


def export(
    address: Address,
    path: Annotated[Path, typer.Argument(help="A directory that is new or empty.")],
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
    """Export all of an account's mail, with its folders, tags, flags and dates."""

    async def work(worker: Worker) -> Exported:
        account_store = await _store(worker, address)
        with _progress_bar() as show:
            return await export_mail(
                account_store, path, format, on_progress=lambda at: show(f"{at.done} exported", at)
            )

    done = run(store, work)
    for message in done.missing:
        _name_skipped(Skipped(f"message {message}", "has no body; run `mailstore check`"))
    counts = {"exported": done.messages, "folders": done.folders, "skipped": len(done.missing)}
    typer.echo(json.dumps(counts) if as_json else f"{done.messages} exported to {path}")
    if done.missing:
        raise typer.Exit(1)


async def _store(worker: Worker, address: str) -> AccountStore:
    account = await directory.find(worker.engine, address)
    return AccountStore(worker, account.id, quota=account.quota)


def _counts(tally: Tally) -> str:
    return f"{tally.added} added, {tally.already_there} already there, {tally.skipped} skipped"


def _sentence(choice: Choice) -> str:
    def quoted(path: NamePath) -> str:
        return f'"{"/".join(path)}"'

    if choice.lost_to is None:
        return f"{quoted(choice.source)} becomes {choice.built_in}."
    reason = f"{quoted(choice.lost_to)} becomes {choice.built_in}"
    return f"{quoted(choice.source)} keeps its name, because {reason}."


def _name_skipped(skipped: Skipped) -> None:
    _say(f"Skipped: {skipped.name} {skipped.reason}.")


def _say(line: str) -> None:
    # Unlike `typer.echo`, Rich keeps the line above a progress bar.
    _console.out(_printable(line), highlight=False)


def _printable(text: str) -> str:
    """A file's name must not break the line or steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda m: ascii(m[0])[1:-1], text)


_console = Console(stderr=True)


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, Position | None], None]]:
    columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(
        *columns,
        TextColumn("{task.description}"),
        console=_console,
        disable=not _console.is_terminal,
        transient=True,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task("", total=None)

        def show(text: str, position: Position | None) -> None:
            bar.update(task, description=text)
            if position:
                bar.update(task, completed=position.done, total=position.total)

        yield show

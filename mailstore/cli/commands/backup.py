"""`mailstore backup`."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mailstore.admin.backups import contents, files, taking, upkeep
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.progress import progress_bar, say
from mailstore.engines.sqlite.database import holds_store, is_of_earlier_format
from mailstore.engines.url import is_url
from mailstore.errors import InvalidRequest
from mailstore.mail.storage.worker import Worker

Directory = Annotated[Path, typer.Argument(help="The directory that holds the backups.")]


def backup(
    directory: Directory,
    store: Store,
    keep: Annotated[
        int | None,
        typer.Option(min=1, show_default="all", help="Then delete all but so many of the latest."),
    ] = None,
    list_: Annotated[bool, typer.Option("--list", help="Only list the backups.")] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Only check every file that the backups need.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Back up the whole store, while it is in use. Only new mail is copied."""
    if list_ + verify + (keep is not None) > 1:
        raise InvalidRequest("Give only one of --keep, --list and --verify.")
    if list_:
        _list(directory, as_json)
    elif verify:
        _verify(directory, as_json)
    else:
        _take(directory, store, keep, as_json)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _take(directory: Path, store: str, keep: int | None, as_json: bool) -> None:
    async def work(worker: Worker) -> taking.Taken:
        with progress_bar() as show:
            return await taking.take(worker, directory, partial(show, "Backing up"))

    # Merely opening it would shut out the release that wrote it, with no backup to go back to.
    if not is_url(store) and holds_store(Path(store)) and is_of_earlier_format(Path(store)):
        raise InvalidRequest(
            "An earlier release wrote this store. To back it up before the upgrade, stop its "
            "servers and copy its directory."
        )
    taken = run(store, work)
    size = f"{counted(taken.accounts, 'account')}, {counted(taken.messages, 'message')}"
    line = f"Backup {taken.name}: {size}, {taken.bodies_copied:,} newly copied"
    print(json.dumps(asdict(taken)) if as_json else line, flush=True)
    for address, lost in taken.bodies_lost.items():
        say(f"{address}: the store has lost {counted(lost, 'message')}; run `mailstore check`.")
    if taken.bodies_lost:  # and no backup goes, since an older one may have them
        raise typer.Exit(1)
    deleted = upkeep.prune(directory, keep)
    if deleted and not as_json:
        print(f"Deleted {counted(len(deleted), 'older backup')}")


def _list(directory: Path, as_json: bool) -> None:
    found, is_sound = [], True
    with files.reading(directory):
        for name in contents.backups_in(directory):
            try:
                accounts = contents.read_manifest(directory, name).mailboxes
            except files.Damaged as damage:
                say(str(damage))
                is_sound = False
                continue
            messages = sum(listed.messages for listed in accounts)
            found.append({"name": name, "accounts": len(accounts), "messages": messages})
            if not as_json:
                print(
                    f"{name}  {counted(len(accounts), 'account')}, {counted(messages, 'message')}"
                )
    if as_json:
        print(json.dumps({"backups": found}))
    if not is_sound:
        raise typer.Exit(1)


def _verify(directory: Path, as_json: bool) -> None:
    with files.reading(directory), progress_bar() as show:
        names = contents.finished_in(directory)
        faults = upkeep.verify(directory, partial(show, "Verifying"))
    outcome = counted(len(faults), "fault") if faults else "sound"
    lines = [*faults, f"{counted(len(names), 'backup')}: {outcome}"]
    print(json.dumps({"backups": names, "faults": faults}) if as_json else "\n".join(lines))
    if faults:
        raise typer.Exit(1)

"""`mailstore undelete`: destroyed mail and deleted folders."""

import json
import re
import time
from collections.abc import AsyncIterator, Callable
from datetime import datetime
from typing import Annotated

import typer

from mailstore.accounts import audit, directory
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.accounts import print_table
from mailstore.errors import InvalidRequest, NotFound
from mailstore.mail.model.destroyed import Choice
from mailstore.mail.model.folders import folded
from mailstore.mail.model.summaries import rfc3339
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import destroyed
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.service.destroyed import choosing, erasing, listing, undeleting

_UNITS = {"m": 60, "h": 3600, "d": 86400}

Work = Callable[[AccountStore, choosing.Request], AsyncIterator[tuple[int, int]]]


def undelete(
    store: Store,
    address: Annotated[str, typer.Argument(help="The account.")],
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="From a time such as 2031-05-04T09:30, or 90m, 6h, 2d."),
    ] = None,
    folder: Annotated[
        str | None, typer.Option(metavar="PATH", help="A folder, with its subfolders.")
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="A message, by the id that it had.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="All that is kept.")] = False,
    erase: Annotated[
        bool, typer.Option("--erase", help="Erase it for good, and do not bring it back.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Bring back destroyed mail and deleted folders. With no option, show what is kept."""
    ways = sum([since is not None or folder is not None, bool(ids), everything])
    if ways > 1 or (erase and not ways):
        raise InvalidRequest("Say which mail with --since and --folder, or --id, or --all.")
    if not ways:
        _show(run(store, lambda worker: _overview(worker, address)), as_json)
        return
    moment = None if since is None else _moment(since)

    async def request(snapshot: Snapshot) -> tuple[list[Choice], list[str]]:
        """The second value has those of the ids that are not kept."""
        if ids:
            numbers = {id: snapshot.ids.message_number(id) for id in ids}
            kept = await destroyed.kept(snapshot, numbers.values())
            unkept = [id for id, number in numbers.items() if number not in kept]
            return [Choice(numbers=tuple(numbers.values()))], unkept
        if folder is None:
            return [Choice(since=moment)], []
        return [Choice(folder=n, since=moment) for n in await _folders(snapshot, folder)], []

    async def work(worker: Worker) -> tuple[int, list[str]]:
        account = await directory.find(worker.engine, address)
        mailbox, done = AccountStore(worker, account.id), 0
        (choices, unkept), head = await read(mailbox, request)
        act: Work = erasing.erase if erase else undeleting.undelete
        try:
            for choice in choices:
                before = done
                async for more, _ in act(
                    mailbox, choosing.Request(choice, head.seq, account.quota)
                ):
                    done = before + more
        finally:
            action, detail = "mail.erase" if erase else "mail.undelete", f"messages: {done}"
            await audit.record(worker.engine, audit.command_user(), action, account.address, detail)
        return done, unkept

    done, unkept = run(store, work)
    verb = "erased" if erase else "brought back"
    print(json.dumps({"messages": done}) if as_json else f"Messages {verb}: {done:,}")
    if unkept:
        raise NotFound(f"Not among the destroyed mail that is kept: {', '.join(unkept)}.")


async def _overview(worker: Worker, address: str) -> listing.Overview:
    account = await directory.find(worker.engine, address)
    overview, _ = await read(AccountStore(worker, account.id), listing.overview)
    return overview


def _show(overview: listing.Overview, as_json: bool) -> None:
    groups = [group._asdict() | {"hour": rfc3339(group.hour)} for group in overview.groups]
    folders = [
        {"deleted_at": rfc3339(folder.at), "path": path, "total": folder.total}
        for folder, path in overview.folders
    ]
    if as_json:
        print(json.dumps({"groups": groups, "folders": folders}))
        return
    for heading, rows in (
        (("DESTROYED FROM", "FOLDER", "MESSAGES", "BYTES"), groups),
        (("DELETED", "FOLDER", "MESSAGES"), folders),
    ):
        if rows:
            print_table([heading, *(tuple(map(str, row.values())) for row in rows)])
    if not (groups or folders):
        print("Nothing is kept.")


def _moment(text: str) -> int:
    """A time without a zone is local."""
    if ago := re.fullmatch(r"([0-9]{1,6})([mhd])", text):
        return int(time.time()) - int(ago[1]) * _UNITS[ago[2]]
    try:
        return int(datetime.fromisoformat(text).timestamp())
    except (ValueError, OverflowError):
        raise InvalidRequest("--since takes a time such as 2031-05-04T09:30, or 6h.") from None


async def _folders(snapshot: Snapshot, path: str) -> list[int]:
    """A folder that was deleted and made again has had one path under several numbers."""
    if found := [n for n, known in await listing.paths(snapshot) if folded(known) == folded(path)]:
        return found
    raise NotFound(f"There is no folder {path!r}, and no deleted one is kept.")

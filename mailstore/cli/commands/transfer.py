"""`mailstore import`, and the options that it shares with `import-all`."""

import json
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mailstore.accounts import audit, directory
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.imports import choice_sentence, counts_json, counts_line, remark_sentence
from mailstore.cli.output.progress import printable, progress_bar, say
from mailstore.errors import InvalidRequest, NotFound, OverQuota
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.transfer.finding import sources
from mailstore.transfer.found import Choice, Position, Source
from mailstore.transfer.imap import source as imap
from mailstore.transfer.imap.login import PASSWORD_VARIABLE, Login, is_url, login_of
from mailstore.transfer.inbound.importing import Mode, Tally, import_mail
from mailstore.transfer.inbound.scripts import import_scripts

Index = Annotated[
    bool,
    typer.Option(
        envvar="MAILSTORE_INDEX",
        help="Build the search index on the way, or leave that to the first search.",
    ),
]
Mirror = Annotated[
    bool,
    typer.Option(
        "--mirror",
        help="Also follow the source's moves, flags and deletions, for mail that came from there.",
    ),
]
Restore = Annotated[
    bool, typer.Option("--restore", help="Also bring back mail that has been destroyed here.")
]
MasterUser = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Sign in to the IMAP server as this user, for the owner."),
]
CaFile = Annotated[
    Path | None,
    typer.Option(
        exists=True,
        dir_okay=False,
        show_default="the system's",
        help="The certificates by which to trust the IMAP server.",
    ),
]
ManageSievePort = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=65535,
        metavar="PORT",
        show_default="4190, if IMAP is at its usual port",
        help="Where the IMAP server's host has the Sieve scripts; 0 to leave them.",
    ),
]


def import_(
    address: Annotated[str, typer.Argument(help="The account's address.")],
    places: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="Messages, mbox files, Maildirs, .pst files, or directories or archives of them."
            f" Or imaps://USER@HOST, with the password in {PASSWORD_VARIABLE}.",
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
    mirror: Mirror = False,
    restore: Restore = False,
    master_user: MasterUser = None,
    ca_file: CaFile = None,
    managesieve_port: ManageSievePort = None,
    index: Index = True,
    as_json: Json = False,
) -> None:
    """Import mail and filters from files or an IMAP server. A second run adds only what is new."""
    mode = mode_of(mirror, restore)
    origins = [origin_of(place, master_user, ca_file, managesieve_port) for place in places]
    paths = [origin for origin in origins if isinstance(origin, Path)]
    if len(paths) < len(origins) > 1:
        raise InvalidRequest("An IMAP server is imported by itself, without other sources.")
    for path in paths:
        if not os.path.lexists(path):
            raise NotFound(f"{printable(str(path))} does not exist.")

    built_in: dict[str, str] = {}

    def note(choice: Choice) -> None:
        if choice.lost_to is None:
            built_in[choice.built_in.lower()] = "/".join(choice.source)
        say(choice_sentence(choice))

    async def work(worker: Worker) -> Tally:
        account = await directory.find(worker.engine, address)
        mailbox = AccountStore(worker, account.id, quota=account.quota)
        source: Source
        if isinstance(login := origins[0], Login):
            origins[0] = login = replace(login, user=login.user or account.address)
            source, name = partial(imap.read, login), login.name
        else:
            source, name = partial(sources.find, paths), sources.name_of(paths)
        with progress_bar() as show:

            def advance(tally: Tally) -> None:
                at = tally.position or Position(0, 0)
                show(counts_line(tally), at.done, at.total)

            tally = await import_mail(
                mailbox,
                source,
                name=name,
                mode=mode,
                folder=folder,
                index=index,
                on_progress=advance,
                on_choice=note,
                on_skipped=lambda skipped: say(remark_sentence(skipped)),
                on_notice=lambda notice: say(remark_sentence(notice)),
            )
        tally = await import_scripts(
            mailbox, origins, mode, tally, lambda remark: say(remark_sentence(remark))
        )
        await record(worker, account.address, tally)
        return tally

    try:
        tally = run(store, work)
    except OverQuota as error:
        advice = "What fitted is imported; raise the quota and run this again for the rest."
        raise OverQuota(f"{error} {advice}") from error
    document = {**counts_json(tally), "built_in": built_in}
    typer.echo(json.dumps(document) if as_json else counts_line(tally))
    if tally.skipped:
        raise typer.Exit(1)


def mode_of(mirror: bool, restore: bool) -> Mode:
    if mirror and restore:
        raise InvalidRequest("Give --mirror or --restore, but not both.")
    return Mode.MIRROR if mirror else Mode.RESTORE if restore else Mode.TOP_UP


def origin_of(
    place: str, master_user: str | None, ca_file: Path | None, managesieve_port: int | None
) -> Login | Path:
    if is_url(place):
        password = os.environ.get(PASSWORD_VARIABLE, "")
        login = login_of(place, password, master=master_user, authority=ca_file)
        return replace(login, managesieve_port=managesieve_port)
    if managesieve_port is not None:
        raise InvalidRequest("--managesieve-port is for a source like imaps://HOST.")
    if master_user or ca_file:
        raise InvalidRequest("--master-user and --ca-file are for a source like imaps://HOST.")
    return Path(place)


async def record(worker: Worker, address: str, tally: Tally) -> None:
    if tally.added or tally.updated or tally.moved or tally.deleted:
        actor = audit.command_user()
        await audit.record(worker.engine, actor, "mail.import", address, counts_line(tally))

"""`mailstore restore`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mailstore.accounts import audit
from mailstore.admin.backups import contents, files, one_account, whole_store
from mailstore.admin.backups.contents import Manifest
from mailstore.admin.recovery import Keep
from mailstore.cli.commands.backup import Directory, counted
from mailstore.cli.commands.recover import KeepSending, KeepShares, KeepTokens, tell_what_is_left
from mailstore.cli.options import Store, run
from mailstore.cli.output.checks import describe
from mailstore.cli.output.progress import printable, progress_bar, say
from mailstore.engines.sqlite.database import holds_store
from mailstore.engines.url import is_url
from mailstore.errors import InvalidRequest, StoreError
from mailstore.mail.storage.worker import Worker

_AGAIN = "The restore is not finished. To go on, run the same command again."


def restore(
    directory: Directory,
    store: Store,
    address: Annotated[
        str | None, typer.Argument(help="One account. By default, the whole store.")
    ] = None,
    folder: Annotated[
        str | None, typer.Option(help="Only this folder of the account, with its subfolders.")
    ] = None,
    into: Annotated[
        str | None, typer.Option(help="Add the account's mail to this other account.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option("--from", show_default="the latest", help="A backup's name, or its date."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be restored, and change nothing.")
    ] = False,
    blobs: Annotated[
        str | None, typer.Option(metavar="URL", help="A new object store for the whole store.")
    ] = None,
    keep_tokens: KeepTokens = False,
    keep_sending: KeepSending = False,
    keep_shares: KeepShares = False,
) -> None:
    """Restore a backup into an empty store, or give one live account the mail that it lacks."""
    keep = Keep(tokens=keep_tokens, sending=keep_sending, shares=keep_shares)
    if address is None and (folder, into) != (None, None):
        raise InvalidRequest("--folder and --into need the address of an account.")
    if address is not None and (keep != Keep() or blobs):
        raise InvalidRequest(
            "--blobs, --keep-shares, --keep-tokens and --keep-sending are for the whole store."
        )
    with files.reading(directory):
        manifest = contents.read_manifest(directory, name)
        if address is not None:
            is_whole = _one_account(store, directory, manifest, address, folder, into, dry_run)
        elif dry_run:
            is_whole = _rehearse(store, manifest)
        else:
            is_whole = _whole_store(store, directory, manifest, keep, blobs)
    if not is_whole:
        raise typer.Exit(1)


def _rehearse(store: str, manifest: Manifest) -> bool:
    if is_url(store) or holds_store(Path(store)):
        run(store, lambda worker: whole_store.require_empty(worker.engine, manifest), upgrade=False)
    print(f"Would restore {counted(len(manifest.mailboxes), 'account')} from {manifest.name}")
    return True


def _whole_store(
    store: str, directory: Path, manifest: Manifest, keep: Keep, blobs: str | None
) -> bool:
    async def work(worker: Worker) -> whole_store.Restored:
        with progress_bar() as show:
            done = await whole_store.restore(
                worker, directory, manifest, keep, partial(show, "Restoring"), blobs
            )
        actor = audit.command_user()
        await audit.record(worker.engine, actor, "store.restore", manifest.name, domain="")
        return done

    try:
        done = run(store, work, create=True, upgrade=False)
    except StoreError:
        say(_AGAIN)
        raise
    unclean = {address: report for address, report in done.reports.items() if report.differences}
    for address, report in sorted(unclean.items()):
        say(describe(address, report).replace("\n ", ";"))
    for address, damage in sorted(done.left_out.items()):
        say(f"{address} is left out: {damage} Restore it by itself, --from another backup.")
    print(f"Restored {counted(len(done.reports), 'account')} from {manifest.name}")
    tell_what_is_left(keep, done.held, done.ended_shares)
    return not (unclean or done.left_out)


def _one_account(
    store: str,
    directory: Path,
    manifest: Manifest,
    address: str,
    folder: str | None,
    into: str | None,
    dry_run: bool,
) -> bool:
    async def work(worker: Worker) -> one_account.Added:
        with progress_bar() as show:
            added = await one_account.restore(
                worker,
                directory,
                manifest,
                address,
                folder=folder,
                into=into,
                dry_run=dry_run,
                on_progress=partial(show, "Restoring"),
            )
        if not dry_run:
            detail = f"{counted(added.messages, 'message')} of {address} from {manifest.name}"
            actor = audit.command_user()
            await audit.record(worker.engine, actor, "mail.restore", added.address, detail)
        return added

    added = run(store, work)
    make, add = ("Would make", "Would add") if dry_run else ("Made", "Added")
    if added.made_account:
        print(f"{make} the account {added.address} again")
    for path in added.made:
        print(f"{make} {printable(path)}")
    for fault in added.faults:
        say(fault)
    print(
        f"{add} {counted(added.messages, 'message')} to {added.address} from {manifest.name}; "
        f"{added.already_there:,} already there"
    )
    return not added.faults

"""`mailstore blobs`."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Annotated

import typer

from mailstore.accounts import directory
from mailstore.admin import moving, purging
from mailstore.admin.moving import Moved, OnProgress
from mailstore.cli.commands.backup import counted
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.progress import progress_bar, say
from mailstore.engines.buckets.bucket import Bucket
from mailstore.errors import Conflict, InvalidRequest, NotFound, StoreError
from mailstore.mail.storage.blobs import attachment, terms, twins
from mailstore.mail.storage.worker import AccountStore, Worker

app = typer.Typer(
    no_args_is_help=True, help="Move large parts of mail to an object store, or back."
)

Move = Callable[[AccountStore, Moved, OnProgress], Awaitable[None]]


@app.command()
def status(store: Store, as_json: Json = False) -> None:
    """Show the store's object store. Exits with 1 if it does not answer, or is another's."""

    async def work(worker: Worker) -> None:
        bucket = await _bucket(worker)
        days, is_closed = await terms.keep_days(worker.engine), await terms.is_closed(worker.engine)
        if as_json:
            print(json.dumps({"url": bucket.url, "keep_days": days, "closed": is_closed}))
        elif is_closed:
            print(f"{bucket.url} is closed: new mail stays in the store.")
        else:
            print(f"{bucket.url} keeps freed parts for {counted(days, 'day')}.")
        if not is_closed:
            await bucket.verify()
            if not bucket.is_ours:
                say(attachment.not_ours(bucket))
                raise typer.Exit(1)
            if await twins.is_disputed(worker.engine, bucket):
                say(twins.advice(bucket))
                raise typer.Exit(1)

    run(store, work)


@app.command("move-out")
def move_out(
    store: Store,
    address: Annotated[str | None, typer.Argument(help="By default, every account.")] = None,
    blobs: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The object store, if the store has none yet."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Move the large parts of stored mail to the object store, while the servers run."""

    async def work(worker: Worker) -> Moved:
        if blobs:
            await attachment.attach(worker, blobs)
        await (bucket := await _bucket(worker)).verify()
        if not bucket.is_ours:
            raise Conflict(attachment.not_ours(bucket))
        await terms.set_closed(worker.engine, False)
        return await _each_account(worker, address, moving.move_out)

    _tell(run(store, work), "out", "less", as_json)


@app.command("move-in")
def move_in(store: Store, as_json: Json = False) -> None:
    """Close the object store to new mail and bring all parts back, while the servers run."""

    async def work(worker: Worker) -> Moved:
        await _bucket(worker)
        await terms.set_closed(worker.engine, True)
        return await _each_account(worker, None, moving.move_in)

    _tell(run(store, work), "in", "more", as_json)
    if not as_json:
        print("No mail needs the object store now.")


@app.command()
def keep(
    days: Annotated[int, typer.Argument(min=0, max=3650, help="The age of your oldest snapshot.")],
    store: Store,
) -> None:
    """Set how long a part that no mail needs is kept, for the snapshots that still need it."""

    async def work(worker: Worker) -> None:
        await _bucket(worker)
        await terms.set_keep_days(worker.engine, days)

    run(store, work)
    print(f"Freed parts are kept for {counted(days, 'day')}.")


@app.command("take-over")
def take_over(
    store: Store,
    yes: Annotated[bool, typer.Option("--yes", help="The old store is out of use.")] = False,
) -> None:
    """Let this store, which was moved or restored, add and delete parts in the old one's place."""

    async def work(worker: Worker) -> None:
        await (bucket := await _bucket(worker)).verify()
        if not bucket.is_ours and not yes:
            raise InvalidRequest(
                f"{bucket.url} belongs to {bucket.owner}. Parts that only that store needs"
                " will be deleted. If it is out of use for good, add --yes."
            )
        if not yes and await twins.is_disputed(worker.engine, bucket):
            raise InvalidRequest(twins.advice(bucket))
        await bucket.claim()
        await twins.seal(worker.engine, bucket)
        await purging.free_strays(worker.engine, bucket)
        print(f"{bucket.url} belongs to this store.")

    run(store, work)


async def _bucket(worker: Worker) -> Bucket:
    if bucket := await attachment.current(worker):
        return bucket
    raise InvalidRequest(
        "This store has no object store. To give it one: mailstore blobs move-out --blobs URL"
    )


async def _each_account(worker: Worker, address: str | None, move: Move) -> Moved:
    engine, moved = worker.engine, Moved()
    accounts = (
        [await directory.find(engine, address)] if address else await directory.all_accounts(engine)
    )
    with progress_bar() as show:
        for number, account in enumerate(accounts, 1):
            text = f"{account.address}, account {number:,} of {len(accounts):,}"
            try:
                with suppress(NotFound):  # it was removed meanwhile
                    await move(AccountStore(worker, account.id), moved, partial(show, text))
            except StoreError:
                say("The move is not finished. To go on, run the same command again.")
                raise
    return moved


def _tell(moved: Moved, way: str, change: str, as_json: bool) -> None:
    line = f"Moved {way} {counted(moved.messages, 'message')}"
    line += f": the store holds {moved.size:,} bytes {change}"
    print(json.dumps(asdict(moved)) if as_json else line, flush=True)
    if moved.damaged:
        say(f"Damaged, and not moved: {counted(moved.damaged, 'message')}. Run `mailstore check`.")
    if moved.under_way:
        say("Some mail was still on its way to the object store. Run this again.")
    if moved.damaged or moved.under_way:
        raise typer.Exit(1)

"""`mailstore outbox`: the mail that waits to go out."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

import typer

from mailstore.accounts import audit, directory
from mailstore.accounts.model import Account
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.accounts import print_table
from mailstore.errors import InvalidRequest, NotFound
from mailstore.mail.model.summaries import rfc3339
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.service.outgoing import intervening, queue
from mailstore.service.outgoing.progress import Progress
from mailstore.tasks.rows import Task

app = typer.Typer(no_args_is_help=True, help="List outgoing mail; retry, release or cancel it.")

Ids = Annotated[list[str] | None, typer.Argument(help="Ids from `outbox list`.")]
Everything = Annotated[bool, typer.Option("--all", help="All held mail.")]
Address = Annotated[
    str | None, typer.Option("--account", metavar="ADDRESS", help="Only this account's mail.")
]


class _Queued(NamedTuple):
    account: Account
    progress: Progress

    @property
    def status(self) -> str:
        return "held" if self.progress.checkpoint.held else "waiting"


class _Change(NamedTuple):
    make: Callable[[AccountStore, Task], Awaitable[bool]]
    action: str
    report: str
    of_all: str  # the status of the mail that --all takes
    by_id: tuple[str, ...]  # and of the mail that may be named


_RETRY = _Change(intervening.retry, "outbox.retry", "Retrying", "waiting", ("waiting",))
_RELEASE = _Change(queue.release, "outbox.release", "Released", "held", ("held",))
_CANCEL = _Change(intervening.cancel, "outbox.cancel", "Cancelled", "held", ("held", "waiting"))


@app.command("list")
def list_queue(store: Store, address: Address = None, as_json: Json = False) -> None:
    """Show the mail that waits or is held, oldest first."""
    found = [_described(one) for one in run(store, lambda worker: _queue(worker, address))]
    if as_json:
        print(json.dumps({"messages": found}))
    elif found:
        heading = ("ID", "STATUS", "QUEUED", "ACCOUNT", "MESSAGE-ID", "TO", "REASON")
        print_table([heading, *map(_row, found)])
    else:
        print("No mail waits to go out.")


@app.command()
def retry(
    store: Store,
    ids: Ids = None,
    everything: Annotated[bool, typer.Option("--all", help="All waiting mail.")] = False,
    address: Address = None,
) -> None:
    """Try waiting mail now, and not at its next turn."""
    _settle(store, ids or [], everything, address, _RETRY)


@app.command()
def release(
    store: Store, ids: Ids = None, everything: Everything = False, address: Address = None
) -> None:
    """Let held mail go out."""
    _settle(store, ids or [], everything, address, _RELEASE)


@app.command()
def cancel(
    store: Store, ids: Ids = None, everything: Everything = False, address: Address = None
) -> None:
    """Never send these messages. Its sender is told, and keeps the copy in Sent."""
    _settle(store, ids or [], everything, address, _CANCEL)


def _settle(
    store: str, ids: list[str], everything: bool, address: str | None, change: _Change
) -> None:
    if everything == bool(ids):
        raise InvalidRequest("Name the messages by their ids, or give --all.")

    statuses = change.by_id if ids else (change.of_all,)
    state = " or ".join(statuses)

    async def work(worker: Worker) -> None:
        found = await _queue(worker, address)
        fit = {one.progress.task.id: one for one in found if one.status in statuses}
        if unknown := [id for id in ids if id not in fit]:
            raise NotFound(f"No {state} message has the id {unknown[0]!r}. Nothing was changed.")
        if not fit:
            print(f"No mail is {state}.")
        for id in dict.fromkeys(ids or fit):
            account, progress = fit[id]
            if await change.make(AccountStore(worker, account.id), progress.task):
                actor, detail = audit.command_user(), intervening.detail_of(progress)
                await audit.record(worker.engine, actor, change.action, account.address, detail)
                print(f"{change.report} {id}", flush=True)
            else:
                print(f"{id} is no longer {state}", flush=True)

    run(store, work)


async def _queue(worker: Worker, address: str | None) -> list[_Queued]:
    engine, found = worker.engine, []
    accounts = (
        [await directory.find(engine, address)] if address else await directory.all_accounts(engine)
    )
    for account in accounts:
        with suppress(NotFound):  # it is being removed
            await heads.current(AccountStore(worker, account.id))  # a task appears with its commit
            found += [_Queued(account, one) for one in await queue.queued(engine, account.id)]
    return sorted(found, key=lambda one: one.progress.task.id)


def _described(queued: _Queued) -> dict[str, Any]:
    account, progress = queued
    return {
        "id": progress.task.id,
        "status": queued.status,
        "queued_at": rfc3339(progress.task.created_at),
        "account": account.address,
        "message_id": progress.envelope.message_id,
        "recipients": [{"email": one.email, "detail": one.detail} for one in progress.pending],
    }


def _row(message: dict[str, Any]) -> tuple[str, ...]:
    recipients = message["recipients"]
    reason = recipients[0]["detail"] if message["status"] == "waiting" else None
    return (
        *(message[name] for name in ("id", "status", "queued_at", "account", "message_id")),
        ",".join(one["email"] for one in recipients),
        reason or "",
    )

"""Importing files of one's own: name them, send their parts, and start the task that reads them.

An import adds mail, makes folders and tags, and tells which mail was there already. So it takes
the rights to insert, modify and read, and is for the owner alone.
"""

import secrets
import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from mailstore.accounts.model import Account, Scope
from mailstore.errors import Conflict, InvalidRequest, NotFound, TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.values import Head, Kind
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.catalog import require_kind
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.moving import uploaded
from mailstore.service.moving.uploaded import File, Import, Report, Stage
from mailstore.service.operations import reading, writing
from mailstore.service.spool import Spool
from mailstore.tasks.rows import TaskState, new_task, put_task, read_state

MAX_FILES = 1000
MAX_BYTES = 20 << 30

_RIGHTS = (Scope.READ, Scope.INSERT, Scope.MODIFY)
_SPARE_BYTES = 64 << 20

Status = Literal["uploading", Stage, "failed"]


class Progress(NamedTuple):
    of: Import
    status: Status
    report: Report
    share: float = 0  # of the files that has been read
    error: str = ""


def max_bytes(account: Account) -> int:
    """Files are larger than their mail if they have copies, or hold more than mail."""
    return MAX_BYTES if account.quota is None else min(MAX_BYTES, 2 * account.quota + _SPARE_BYTES)


@reading(Scope.READ)
async def latest(access: Access, store: AccountStore) -> tuple[Progress | None, Head]:
    found, head = await read(store, uploaded.latest_in)
    return await _progress(store, found) if found else None, head


@writing(*_RIGHTS)
async def begin(
    access: Access, store: AccountStore, files: Sequence[File], folder: str | None
) -> tuple[Progress, Head]:
    """It takes the place of the import before, unless that is being read."""
    number = None if folder is None else access.ids.collection_number(folder)
    new = Import(secrets.token_hex(16), int(time.time()), tuple(files), number)
    _check_size(new, access.account)
    await store.engine.require_room()

    async def operation(plan: Plan) -> None:
        if number is not None:
            await require_kind(plan, Kind.FOLDER, [number])
        old = await uploaded.latest_in(plan)
        if old and (await _progress(store, old)).status in ("waiting", "importing"):
            raise Conflict("Another import is under way. Wait for it to end, or cancel it.")
        uploaded.set_latest(plan, new)

    _, head = await commit(store, operation)
    store.worker.spawn(uploaded.discard_replaced(store))
    return await _progress(store, new), head


async def add_part(access: Access, id: str, part: int, content: Spool) -> Head:
    """Sending a part again does no harm."""
    async with access.room_for(min(content.size, uploaded.PART_BYTES)):
        return await _add_part(access, id, part, content)


@writing(*_RIGHTS)
async def _add_part(
    access: Access, store: AccountStore, id: str, part: int, content: Spool
) -> Head:
    found, head = await read(store, lambda snapshot: _find(snapshot, id))
    if found.task or found.is_cancelled:
        raise Conflict("This import has been started or cancelled, and takes no more.")
    if not 0 <= part < found.parts:
        raise InvalidRequest(f"The parts of this import are numbered 0 to {found.parts - 1:,}.")
    if content.size != found.size_of(part):
        raise InvalidRequest(f"This part must have {found.size_of(part):,} bytes.")
    await uploaded.save_part(store, found, part, await content.read())
    return head


@writing(*_RIGHTS)
async def start(access: Access, store: AccountStore, id: str) -> tuple[Progress, Head]:
    """Starting it again changes nothing."""
    found, head = await read(store, lambda snapshot: _find(snapshot, id))
    if not (found.task or found.is_cancelled or await uploaded.has_every_part(store, found)):
        raise Conflict("Not all of the upload has arrived.")
    task = new_task(uploaded.KIND, b"")

    async def operation(plan: Plan) -> Import:
        found = await _find(plan, id)
        if found.is_cancelled:
            raise Conflict("This import has been cancelled.")
        if not found.task:
            uploaded.set_latest(plan, found := replace(found, task=task.id))
            plan.write(put_task(task))
        return found

    async with access.service.runner.causing(store.account, task):
        found, head = await commit(store, operation)
    return await _progress(store, found), head


@writing(*_RIGHTS)
async def cancel(access: Access, store: AccountStore, id: str) -> tuple[Progress, Head]:
    """Its task stops in a moment, wherever it runs. The mail that it has added stays."""

    async def operation(plan: Plan) -> Import:
        uploaded.set_latest(plan, cancelled := replace(await _find(plan, id), is_cancelled=True))
        return cancelled

    found, head = await commit(store, operation)
    if not found.task:
        store.worker.spawn(uploaded.discard(store, found))
    return await _progress(store, found), head


def _check_size(new: Import, account: Account) -> None:
    if len(new.files) > MAX_FILES:
        raise TooLarge(f"An import may have {MAX_FILES:,} files. Put them in a ZIP archive.")
    if new.size > (most := max_bytes(account)):
        raise TooLarge(f"An import into this mailbox may have {most >> 20:,} MiB.")
    if not new.size:
        raise InvalidRequest("There is nothing to import, since the files are empty.")


async def _find(snapshot: Snapshot, id: str) -> Import:
    found = await uploaded.latest_in(snapshot)
    if found is None or found.id != id:
        raise NotFound("There is no such import. A newer one may have taken its place.")
    return found


async def _progress(store: AccountStore, of: Import) -> Progress:
    if not of.task:
        return Progress(of, "cancelled" if of.is_cancelled else "uploading", Report())
    state = await read_state(store.engine, store.account, of.task)
    report = uploaded.report_in(state)
    status = _status(of, state, report)
    error = state.error if status in ("waiting", "failed") else ""
    return Progress(of, status, report, state.done / (state.total or 1), error)


def _status(of: Import, state: TaskState, report: Report) -> Status:
    if state.status == "failed":
        return "failed"
    if report.has_ended or state.is_leased:
        return report.stage
    return "cancelled" if of.is_cancelled else "waiting"

"""Where the task that forwards a message differs from the one that sends it."""

from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from mailstore.accounts import receipts
from mailstore.accounts.model import Account
from mailstore.engines.port import Engine
from mailstore.errors import InvalidRequest
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.compose_fields import wire_address
from mailstore.offloading import offload
from mailstore.service.composing import temporary_blobs
from mailstore.service.delivery import arrivals, final, journal, srs
from mailstore.service.delivery.arrivals import Arrival, Incoming, Origin
from mailstore.service.outgoing import notices, routing
from mailstore.service.outgoing.progress import Envelope, Progress
from mailstore.service.outgoing.relay import RecipientOutcome
from mailstore.tasks.runner import Runner


async def sender_for_relay(engine: Engine, account: Account, envelope: Envelope) -> str:
    """SPF vouches for what was sent from here. A stranger who names a domain here gets no such."""
    if envelope.origin is None or envelope.origin.is_sent_here:
        return envelope.sender
    return await srs.rewrite(engine, envelope.sender, account.address)


async def is_first_to(engine: Engine, progress: Progress, email: str) -> bool:
    """Of the groups that have this message for one member elsewhere, the first to ask sends it."""
    assert progress.envelope.origin

    async def this_task() -> str:
        return progress.task.id

    async def first_task(attempt: receipts.Attempt) -> str:
        return attempt.target

    request = receipts.Request(None, f"member:{progress.envelope.origin.digest}:{email}", ())
    return await receipts.once(engine, request, first_task, str, this_task) == progress.task.id


async def tell_of_failure(
    store: AccountStore,
    runner: Runner,
    account: Account,
    progress: Progress,
    failed: list[RecipientOutcome],
) -> None:
    """Safe to repeat.

    An account keeps the message and is told. Nobody reads a group's mail, so there the sender is
    told, and the message is kept only if no member has it.
    """
    envelope = progress.envelope
    assert envelope.origin
    async with store.worker.budget.for_mail(account.id, envelope.size):
        raw = await temporary_blobs.load(store, progress.task.id, envelope.size) or b""
        arrival = Arrival(raw, envelope.sender, account.address, envelope.origin)
        read = partial(arrivals.read, arrival, is_returning=True)
        incoming = await offload(account.id, len(raw), read)
        progress = replace(progress, envelope=replace(envelope, subject=incoming.subject))
        is_needed = not account.is_group or len(progress.failed) == len(envelope.recipients)
        if raw and is_needed and not envelope.is_filed:
            await _keep(store, account, progress, incoming)
        if account.is_group and not incoming.is_spam:
            await _bounce(store, runner, account, progress, failed, raw)
    if not account.is_group and not incoming.is_spam:
        notice = notices.of_failed_forward(account, progress, failed)
        await final.deliver(store.worker, account, notice, sender="", over_quota=True)


async def _keep(
    store: AccountStore, account: Account, progress: Progress, incoming: Incoming
) -> None:
    """Whatever the quota: the message has been accepted."""
    await final.file(store, incoming, IdempotencyKey(f"kept:{progress.task.id}", b""))
    journal.delivered(
        account, incoming, [incoming.folder], task=progress.task.id, withheld="failed"
    )


async def _bounce(
    store: AccountStore,
    runner: Runner,
    group: Account,
    progress: Progress,
    failed: list[RecipientOutcome],
    raw: bytes,
) -> None:
    sender = None
    with suppress(InvalidRequest):  # a bounce has no sender, and gets none (RFC 5321 section 6.1)
        sender = wire_address(progress.envelope.sender)
    if sender:
        bounce = notices.bounce(group, progress, failed, raw)
        origin = Origin(digest=bounce.message_id, is_sent_here=True)
        envelope = Envelope("", (sender,), len(bounce.raw), "", bounce.message_id, origin=origin)
        once = IdempotencyKey(f"bounce:{bounce.message_id}", b"")
        await routing.forward(store, runner, envelope, bounce.raw, once)

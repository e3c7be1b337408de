"""Sending a message that a mail app or a program has written whole."""

from collections.abc import Sequence

from mailstore.accounts.model import Scope
from mailstore.mail.model.compositions import ScheduledMessage, SentMessage
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import Head
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.compose_fields import wire_address
from mailstore.mime.message import Mail
from mailstore.mime.parse import parse
from mailstore.mime.submitted import MAX_HEADER_BYTES, read_submitted, senders_in
from mailstore.offloading import offload
from mailstore.service import answering, mailboxes
from mailstore.service.access import Access
from mailstore.service.composing.own_addresses import require_own
from mailstore.service.operations import writing
from mailstore.service.outgoing import submissions
from mailstore.service.spool import Spool
from mailstore.service.timers import scheduling


async def check_sender(access: Access, sender: str) -> None:
    """To refuse before the message comes. A receipt has no sender (RFC 6409 section 3.2)."""
    await _check_sender(await mailboxes.to_send_as(access, sender), sender)


@writing(Scope.SEND, shared=True)
async def _check_sender(access: Access, store: AccountStore, sender: str) -> None:
    if sender:
        await require_own(store.engine, access.account, sender)


def check_recipient(recipient: str) -> str:
    return wire_address(recipient)


async def submit(
    access: Access, message: Spool, sender: str, recipients: Sequence[str]
) -> SentMessage:
    """Returns once the message is queued and has its copy in Sent.

    Its author says which mailbox sends it: the actor's own, or one that is shared with the actor.
    """
    async with access.room_for(message.size):
        raw = await message.read()
        top = raw[: MAX_HEADER_BYTES + 1]
        author, *_ = await offload(
            access.account.id, len(top), lambda: senders_in(read_submitted(top))
        )
        mailbox = await mailboxes.to_send_as(access, author)
        sent, heading = await _submit(mailbox, raw, sender, recipients)
    await answering.mark_originals(mailbox, heading)
    return sent


@writing(Scope.SEND, shared=True)
async def _submit(
    access: Access, store: AccountStore, raw: bytes, sender: str, recipients: Sequence[str]
) -> tuple[SentMessage, Mail]:
    return await submissions.submit(
        store,
        access.account,
        raw,
        sender and wire_address(sender),
        recipients,
        delegate=access.delegate,
        runner=access.service.runner,
        allowed=access.service.sending_limits,
        by_name=access.may(Scope.DESTROY),
    )


async def send_raw(
    access: Access,
    message: Spool,
    recipients: Sequence[str] | None = None,
    once: IdempotencyKey | None = None,
) -> tuple[SentMessage, Head]:
    """By default to those whom its header names."""
    async with access.room_for(message.size):
        sent, heading, head = await _send_raw(access, await message.read(), recipients, once)
    await answering.mark_originals(access, heading)
    return sent, head


async def send_made(
    access: Access,
    raw: bytes,
    *,
    once: IdempotencyKey | None = None,
    with_it: submissions.Step | None = None,
) -> Head:
    """A short message that the service has written at the user's wish."""
    _, _, head = await _send_raw(access, raw, None, once, with_it)
    return head


@writing(Scope.SEND, shared=True)
async def _send_raw(
    access: Access,
    store: AccountStore,
    raw: bytes,
    recipients: Sequence[str] | None,
    once: IdempotencyKey | None,
    with_it: submissions.Step | None = None,
) -> tuple[SentMessage, Mail, Head]:
    return await submissions.send_raw(
        store,
        access.account,
        raw,
        recipients,
        delegate=access.delegate,
        runner=access.service.runner,
        allowed=access.service.sending_limits,
        by_name=access.may(Scope.DESTROY),
        once=once,
        with_it=with_it,
    )


async def schedule_raw(
    access: Access, message: Spool, at: int, once: IdempotencyKey | None = None
) -> tuple[ScheduledMessage, Head]:
    """As `send_raw`, at a later time."""
    async with access.room_for(message.size):
        raw = await message.read()
        heading = await offload(
            access.account.id, len(raw), lambda: parse(read_submitted(raw).header())
        )
        answers = await answering.original_of(access, heading)
        return await _schedule_raw(access, raw, at, answers, once)


@writing(Scope.SEND, shared=True)
async def _schedule_raw(
    access: Access,
    store: AccountStore,
    raw: bytes,
    at: int,
    answers: str | None,
    once: IdempotencyKey | None,
) -> tuple[ScheduledMessage, Head]:
    return await scheduling.schedule_raw(
        store,
        access.account,
        raw,
        at,
        delegate=access.delegate,
        answers=answers,
        runner=access.service.runner,
        allowed=access.service.sending_limits,
        once=once,
    )

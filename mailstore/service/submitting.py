"""Sending a message that a mail app has written, to the recipients that its envelope names."""

from collections.abc import Sequence
from contextlib import suppress

from mailstore.accounts.model import Scope
from mailstore.errors import MailstoreError
from mailstore.mail.commit.preloading import linked_threads
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.compositions import SentMessage
from mailstore.mail.model.edits import Edit
from mailstore.mail.model.threads import links_of
from mailstore.mail.model.values import DRAFTS, MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import messages
from mailstore.mime.compose_fields import wire_address
from mailstore.mime.message import Mail
from mailstore.mime.subjects import base_subject
from mailstore.mime.submitted import is_forward
from mailstore.service import sections
from mailstore.service.access import Access
from mailstore.service.composing.own_addresses import require_own
from mailstore.service.operations import reading, writing
from mailstore.service.outgoing import submissions
from mailstore.service.spool import Spool


@writing(Scope.SEND)
async def check_sender(access: Access, store: AccountStore, sender: str) -> None:
    """To refuse before the message comes. A receipt has no sender (RFC 6409 section 3.2)."""
    if sender:
        await require_own(store.engine, access.account, sender)


def check_recipient(recipient: str) -> str:
    return wire_address(recipient)


async def submit(
    access: Access, message: Spool, sender: str, recipients: Sequence[str]
) -> SentMessage:
    """Returns once the message is queued and has its copy in Sent."""
    async with access.room_for(message.size):
        sent, heading = await _submit(access, message, sender, recipients)
    if heading.in_reply_to and not is_forward(heading.subject):
        with suppress(MailstoreError):  # a token that may not read marks nothing, as over REST
            await _mark_answered(access, await _originals(access, heading))
    return sent


@writing(Scope.SEND)
async def _submit(
    access: Access, store: AccountStore, message: Spool, sender: str, recipients: Sequence[str]
) -> tuple[SentMessage, Mail]:
    return await submissions.submit(
        store,
        access.account,
        await message.read(),
        sender and wire_address(sender),
        recipients,
        runner=access.service.runner,
        allowed=access.service.sending_limits,
        by_name=access.may(Scope.DESTROY),
    )


async def _originals(access: Access, reply: Mail) -> list[int]:
    """The messages in the reply's thread whose Message-ID it answers."""
    wanted = {id.encode() for id in reply.in_reply_to}
    return [
        loaded.record.number
        async for group in sections.load(access, await _unanswered_in_thread(access, reply))
        for loaded in group
        if (envelope := loaded.outline.root.envelope)
        and (envelope.message_id or b"").rpartition(b"<")[2].partition(b">")[0].strip() in wanted
    ]


@reading(Scope.READ)
async def _unanswered_in_thread(
    access: Access, store: AccountStore, reply: Mail
) -> list[MessageRecord]:
    async def look(snapshot: Snapshot) -> list[MessageRecord]:
        linked = await linked_threads(snapshot, links_of(reply, base_subject(reply.subject)))
        threads = (await snapshot.threads(linked)).values()
        numbers = {m.number for thread in threads for m in thread.members if m.folder != DRAFTS}
        return [r for r in (await snapshot.records(numbers)).values() if not r.state.answered]

    found, _ = await read(store, look)
    return found


@writing(Scope.SEND)
async def _mark_answered(access: Access, store: AccountStore, numbers: list[int]) -> None:
    if numbers:
        await commit(store, lambda plan: messages.change(plan, numbers, Edit(answered=True)))

"""Marking as answered what a reply answers, when only its In-Reply-To says which that is."""

from contextlib import suppress

from mailstore.accounts.model import Scope
from mailstore.errors import MailstoreError
from mailstore.mail.commit.preloading import linked_threads
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.edits import Edit
from mailstore.mail.model.links import links_of
from mailstore.mail.model.values import DRAFTS, MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import messages
from mailstore.mime.message import Mail
from mailstore.mime.subjects import base_subject
from mailstore.mime.submitted import is_forward
from mailstore.service import sections
from mailstore.service.access import Access
from mailstore.service.operations import reading, writing


async def mark_originals(access: Access, reply: Mail) -> None:
    if _is_reply(reply):
        with suppress(MailstoreError):  # a token that may not read marks nothing
            await _mark_answered(access, await _originals(access, reply))


async def original_of(access: Access, reply: Mail) -> str | None:
    """The id of the message to mark once a scheduled reply is sent, when no caller is there."""
    if _is_reply(reply):
        with suppress(MailstoreError):
            for number in await _originals(access, reply):
                return access.ids.message(number)
    return None


def _is_reply(mail: Mail) -> bool:
    return bool(mail.in_reply_to) and not is_forward(mail.subject)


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


@reading(Scope.READ, shared=True)
async def _unanswered_in_thread(
    access: Access, store: AccountStore, reply: Mail
) -> list[MessageRecord]:
    async def look(snapshot: Snapshot) -> list[MessageRecord]:
        linked = await linked_threads(snapshot, links_of(reply, base_subject(reply.subject)).all)
        threads = (await snapshot.threads(linked)).values()
        numbers = {m.number for thread in threads for m in thread.members if m.folder != DRAFTS}
        return [r for r in (await snapshot.records(numbers)).values() if not r.state.answered]

    found, _ = await read(store, look)
    return found


@writing(Scope.SEND, shared=True)
async def _mark_answered(access: Access, store: AccountStore, numbers: list[int]) -> None:
    if numbers:
        await commit(store, lambda plan: messages.change(plan, numbers, Edit(answered=True)))

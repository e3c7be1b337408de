"""Writing mail: uploads, drafts, sending, and the people to write to.

`versions` are those of a draft that the caller has seen. With another, the write is a conflict.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from typing import NamedTuple

from mailstore.accounts.model import Scope
from mailstore.errors import MailstoreError, NotFound
from mailstore.mail.model.compositions import (
    Composition,
    DraftVersion,
    ScheduledMessage,
    SentMessage,
)
from mailstore.mail.model.idempotency_keys import IdempotencyKey, giving
from mailstore.mail.model.values import Head
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.message import Mail
from mailstore.offloading import offload
from mailstore.service import answering
from mailstore.service.access import Access
from mailstore.service.composing import address_book, composer, drafts, sizes, uploads
from mailstore.service.composing.address_book import Contact
from mailstore.service.composing.own_addresses import own_addresses
from mailstore.service.composing.uploads import Upload
from mailstore.service.operations import reading, writing
from mailstore.service.outgoing import sending
from mailstore.service.spool import Spool, spooled
from mailstore.service.timers import scheduling


class OpenDraft(NamedTuple):
    saved: DraftVersion
    mail: Mail
    reply_to_id: str | None
    forward_id: str | None


async def upload(
    access: Access, file: Spool, *, name: str, content_type: str, once: IdempotencyKey | None = None
) -> tuple[Upload, Head]:
    """The content's own digest completes the `request` of `once`."""
    async with access.room_for(file.size):
        return await _upload(access, file, name, content_type, once)


@writing(Scope.SEND, shared=True)
async def _upload(
    access: Access,
    store: AccountStore,
    file: Spool,
    name: str,
    content_type: str,
    once: IdempotencyKey | None,
) -> tuple[Upload, Head]:
    content = await file.read()
    if once:
        digest = (await offload(store.account, len(content), partial(blake2b, content))).digest()
        once = IdempotencyKey(once.key, once.request + digest, Upload)
    return await uploads.add(store, content, name=name, content_type=content_type, once=once)


@reading(Scope.SEND, shared=True)
async def plain_text(access: Access, store: AccountStore, html: str) -> str:
    """What a message with this HTML would have as its plain part."""
    return await composer.text_of(store, html)


async def open_draft(
    access: Access, id: str, render: Callable[[OpenDraft], bytes]
) -> tuple[DraftVersion, Spool, Head]:
    async with access.room_for(await _size_to_read(access, sizes.of_draft, id)):
        draft, head = await _open_draft(access, id)
        return draft.saved, await spooled(render(draft)), head


@reading(Scope.READ, shared=True)
async def _open_draft(access: Access, store: AccountStore, id: str) -> tuple[OpenDraft, Head]:
    draft, mail, head = await drafts.load(store, id)
    saved = drafts.describe(
        access.ids, id, draft.record, mail, await drafts.digests_of(store, mail)
    )
    return OpenDraft(saved, mail, draft.reply_to_id, draft.forward_id), head


async def save_draft(
    access: Access,
    composition: Composition,
    *,
    id: str | None = None,
    versions: list[str] | None = None,
    once: IdempotencyKey | None = None,
) -> tuple[DraftVersion, Head]:
    """Makes a draft, or replaces the one that `id` names."""
    if id:
        _require_for_other_mail(access, id, Scope.READ, Scope.DESTROY)
    _require_for_sources(access, composition)
    async with access.room_for(await _size_to_write(access, composition, id)):
        return await _save_draft(access, composition, id, versions, once)


@writing(Scope.SEND, shared=True)
async def _save_draft(
    access: Access,
    store: AccountStore,
    composition: Composition,
    id: str | None,
    versions: list[str] | None,
    once: IdempotencyKey | None,
) -> tuple[DraftVersion, Head]:
    once = giving(DraftVersion, once)
    return await drafts.save(
        store, access.account, composition, draft_id=id, versions=versions, once=once
    )


@writing(Scope.SEND, shared=True)
async def delete_draft(
    access: Access,
    store: AccountStore,
    id: str,
    *,
    versions: list[str] | None = None,
    once: IdempotencyKey | None = None,
) -> Head:
    _require_for_other_mail(access, id, Scope.DESTROY)
    return await drafts.delete(store, id, versions=versions, once=once)


async def send(
    access: Access,
    what: Composition | str,
    *,
    versions: list[str] | None = None,
    once: IdempotencyKey | None = None,
) -> tuple[SentMessage, Head]:
    """Sends a composition, or the draft with that id.

    A draft that goes by a message's id is a mail app's, and has no `reply_to_id`.
    """
    async with access.room_for(await _size_to_send(access, what)):
        sent, head = await _send(access, what, versions, once)
        if isinstance(what, str) and access.ids.find_message(what) is not None:
            with suppress(MailstoreError):  # it is sent all the same
                await answering.mark_originals(access, await _mail_of(access, sent.id))
    return sent, head


async def schedule(
    access: Access,
    what: Composition | str,
    at: int,
    *,
    versions: list[str] | None = None,
    once: IdempotencyKey | None = None,
) -> tuple[ScheduledMessage, Head]:
    """As `send`, at a later time."""
    async with access.room_for(await _size_to_send(access, what)):
        answers = None
        if isinstance(what, str) and access.ids.find_message(what) is not None:
            with suppress(NotFound):  # a repeat finds its draft gone, and is owed its first answer
                answers = await answering.original_of(access, await _mail_of_draft(access, what))
        return await _schedule(access, what, at, answers, versions, once)


@reading(Scope.READ, shared=True)
async def _mail_of_draft(access: Access, store: AccountStore, id: str) -> Mail:
    _, mail, _ = await drafts.load(store, id)
    return mail


@writing(Scope.SEND, shared=True)
async def _schedule(
    access: Access,
    store: AccountStore,
    what: Composition | str,
    at: int,
    answers: str | None,
    versions: list[str] | None,
    once: IdempotencyKey | None,
) -> tuple[ScheduledMessage, Head]:
    return await scheduling.schedule(
        store,
        access.account,
        what,
        at,
        delegate=access.delegate,
        answers=answers,
        versions=versions,
        runner=access.service.runner,
        allowed=access.service.sending_limits,
        once=giving(ScheduledMessage, once),
    )


async def _size_to_send(access: Access, what: Composition | str) -> int:
    """It also checks the caller's right to what the message draws on."""
    if isinstance(what, Composition):
        _require_for_sources(access, what)
        return await _size_to_write(access, what, None)
    await _require_to_send_draft(access, what)
    return await _size_to_write(access, Composition(), what)


@reading(Scope.READ, shared=True)
async def _mail_of(access: Access, store: AccountStore, id: str) -> Mail:
    return await composer.load_mail(store, id)


@writing(Scope.SEND, shared=True)
async def _send(
    access: Access,
    store: AccountStore,
    what: Composition | str,
    versions: list[str] | None,
    once: IdempotencyKey | None,
) -> tuple[SentMessage, Head]:
    return await sending.send(
        store,
        access.account,
        what,
        delegate=access.delegate,
        versions=versions,
        runner=access.service.runner,
        allowed=access.service.sending_limits,
        once=giving(SentMessage, once),
    )


@reading(Scope.READ, shared=True)
async def suggest_addresses(
    access: Access, store: AccountStore, prefix: str, limit: int
) -> tuple[list[Contact], Head]:
    return await address_book.suggest(store, access.account, prefix, limit)


async def own_addresses_in(access: Access, id: str) -> tuple[set[str], Head]:
    async with access.room_for(await _size_to_read(access, sizes.of_message, id)):
        return await _own_addresses_in(access, id)


@reading(Scope.READ, shared=True)
async def _own_addresses_in(access: Access, store: AccountStore, id: str) -> tuple[set[str], Head]:
    _, mail, head = await composer.load_message(store, id)
    return await own_addresses(store, access.account, mail), head


@reading(Scope.READ, shared=True)
async def _size_to_read(
    access: Access,
    store: AccountStore,
    size_of: Callable[[AccountStore, str], Awaitable[int]],
    id: str,
) -> int:
    return await size_of(store, id)


@writing(Scope.SEND, shared=True)
async def _size_to_write(
    access: Access, store: AccountStore, composition: Composition, draft_id: str | None
) -> int:
    earlier = await sizes.of_draft(store, draft_id) if draft_id else 0
    return earlier + await sizes.of_composition(store, composition)


def _require_for_sources(access: Access, composition: Composition) -> None:
    """Drawing on other mail needs `read`, or a token that may only send could send it all out."""
    sources = [file.source_id for file in composition.files or ()]
    if composition.reply_to_id or composition.forward_id or any(sources):
        access.require(Scope.READ)


def _require_for_other_mail(access: Access, draft_id: str, *rights: Scope) -> None:
    """A draft that goes by a message's id was not begun here, and may be any mail moved to Drafts.

    The id alone decides, so a refusal does not tell what is in that folder.
    """
    if access.ids.find_message(draft_id) is not None:
        access.require(*rights)


@writing(Scope.SEND, shared=True)
async def _require_to_send_draft(access: Access, store: AccountStore, id: str) -> None:
    _require_for_other_mail(access, id, Scope.READ, Scope.DESTROY)
    if not access.may(Scope.READ):
        with suppress(NotFound):  # a repeat finds its draft gone, and is owed its first answer
            draft, _ = await read(store, lambda snapshot: drafts.find(snapshot, id))
            if draft.reply_to_id or draft.forward_id:
                access.require(Scope.READ)

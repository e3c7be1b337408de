"""What an account has decided about the sender of a message, and whose images it always loads."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import orjson
from msgspec.structs import replace

from mailstore.accounts.addresses import canonical
from mailstore.accounts.model import Scope
from mailstore.errors import InvalidRequest, TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.filters import Filters
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import HIDDEN, Head, MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import filters as stored
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import filters
from mailstore.mime.authentication import failed_dmarc
from mailstore.service import content
from mailstore.service.access import Access
from mailstore.service.delivery.rules import blocking
from mailstore.service.operations import reading, writing

MAX_IMAGE_SENDERS = 2_000


@dataclass(frozen=True, slots=True)
class Standing:
    blocked_as: list[str]  # the entries among the blocked senders that cover this one
    load_images: bool  # in this very message


async def standing(access: Access, number: int) -> tuple[Standing, Head]:
    record, _ = await content.record_of(access, number)
    decided, head = await _decided(access)
    sender = _sender_of(record)
    # Trash counts with Spam, since nothing says which of its mail came from there.
    load_images = sender in decided.image_senders and record.state.folder not in HIDDEN
    if load_images:
        async with access.room_for(record.fixed.size):
            load_images = not await content.from_mail(access, record, failed_dmarc)
    return Standing(blocking(decided.blocked, sender), load_images), head


async def image_senders(access: Access) -> tuple[tuple[str, ...], Head]:
    decided, head = await _decided(access)
    return decided.image_senders, head


async def allow_images(access: Access, sender: str, once: IdempotencyKey | None = None) -> Head:
    return await _change(access, lambda allowed: allowed | {canonical(sender)}, once)


async def hide_images(access: Access, sender: str, once: IdempotencyKey | None = None) -> Head:
    return await _change(access, lambda allowed: allowed - {canonical(sender)}, once)


@reading(Scope.READ, shared=True)
async def _decided(access: Access, store: AccountStore) -> tuple[Filters, Head]:
    return await read(store, stored.load)


@writing(Scope.MODIFY, shared=True)
async def _change(
    access: Access,
    store: AccountStore,
    edit: Callable[[set[str]], set[str]],
    once: IdempotencyKey | None,
) -> Head:
    def edited(old: Filters) -> Filters:
        allowed = tuple(sorted(edit(set(old.image_senders))))
        if len(allowed) > MAX_IMAGE_SENDERS:
            raise TooLarge(f"Images can be allowed for at most {MAX_IMAGE_SENDERS:,} senders.")
        return replace(old, image_senders=allowed)

    async def operation(plan: Plan) -> None:
        await filters.change(plan, edited)

    _, head = await commit(store, operation, once=once)
    return head


def _sender_of(record: MessageRecord) -> str:
    """Empty if its From has no address."""
    with suppress(InvalidRequest):
        if author := orjson.loads(record.summary)["from"]:
            return canonical(author["email"])
    return ""

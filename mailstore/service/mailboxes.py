"""The mailboxes that one can open: one's own, and those that others share.

A share is read from the store each time that it is used, so a right that is taken away is gone
for the next request or command, on every worker.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from mailstore.accounts import directory, shares
from mailstore.accounts.addresses import canonical
from mailstore.accounts.model import Account, Scope, is_id
from mailstore.accounts.shares import Delegation
from mailstore.accounts.shares import Rights as Rights
from mailstore.accounts.shares import SharedMailbox as SharedMailbox
from mailstore.engines.fallback import falling_back
from mailstore.engines.port import Level
from mailstore.errors import Forbidden, InvalidRequest, MailstoreError
from mailstore.mail.model.values import INBOX
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.worker import AccountStore
from mailstore.pooling import each_of
from mailstore.service import sessions
from mailstore.service.access import Access
from mailstore.service.operations import reading

_COUNTED_AT_ONCE = 10


class NotShared(Forbidden):
    """The same whether the mailbox is missing, closed, or only somebody else's."""

    def __init__(self) -> None:
        super().__init__("That mailbox is not shared with you.")


class Counted(NamedTuple):
    account: Account
    rights: Rights | None  # None for one's own
    unread: int | None  # in the inbox; None if it cannot be read just now


async def enter(access: Access, reference: str, *, to_write: bool = False) -> Access:
    """The same actor, in the mailbox with that id or address. It may be the actor's own.

    `to_write` says at which of the two levels a store without a quorum may vouch for the share.
    """
    own = access.actor.account
    level = access.consistency.writes if to_write else access.consistency.reads
    owner_id = await _id_of(access, reference, level)
    if owner_id == own.id:
        return await _in(access, None, level)
    engine = access.service.worker.engine
    mailbox = owner_id and await shares.mailbox_of(engine, Delegation(owner_id, own.id), level)
    if not mailbox:
        raise NotShared
    return await _in(access, mailbox, level)


async def shared_with(access: Access) -> list[SharedMailbox]:
    """The actor's, by address."""
    access.require(Scope.READ)
    engine, level = access.service.worker.engine, access.consistency.reads
    return await shares.mailboxes_of(engine, access.actor.account.id, level)


async def with_counts(access: Access) -> list[Counted]:
    """The actor's own comes first. A mailbox that is busy or away holds back no other."""
    level = access.consistency.reads
    access = replace(access, consistency=access.consistency._replace(min_state=None))

    async def unread_in(mailbox: SharedMailbox | None) -> int | None:
        with suppress(MailstoreError):
            return await _unread(await _in(access, mailbox, level))
        return None

    others = await shared_with(access)
    own, *counts = await each_of([None, *others], unread_in, _COUNTED_AT_ONCE)
    return [
        Counted(access.actor.account, None, own),
        *(Counted(each.account, each.rights, n) for each, n in zip(others, counts, strict=True)),
    ]


async def to_send_as(access: Access, sender: str) -> Access:
    """In the mailbox that has the sender's address, if that is shared with the actor.

    Otherwise in the actor's own, which will refuse a sender that is not its own.
    """
    own, level = access.actor.account, access.consistency.writes
    engine = access.service.worker.engine
    owner = None if sender in ("", *own.addresses) else await directory.resolve(engine, sender)
    if owner and owner.id != own.id:
        mailbox = await shares.mailbox_of(engine, Delegation(owner.id, own.id), level)
        if mailbox:
            return await _in(access, mailbox, level)
    return await _in(access, None, level)


@reading(Scope.READ, shared=True)
async def _unread(access: Access, store: AccountStore) -> int:
    inbox, _ = await read(store, lambda snapshot: snapshot.collection(INBOX))
    return inbox.counts.unread


async def _id_of(access: Access, reference: str, level: Level) -> str | None:
    if is_id(reference):
        return reference
    engine = falling_back(access.service.worker.engine, level)
    try:
        address = canonical(reference)
    except InvalidRequest:
        return None
    account = await directory.holder(engine, await directory.unmirrored(engine, address))
    return account.id if account else None


async def _in(access: Access, mailbox: SharedMailbox | None, level: Level) -> Access:
    """None is the actor's own."""
    return await sessions.access_of(
        access.service, access.actor, access.consistency, level, mailbox
    )

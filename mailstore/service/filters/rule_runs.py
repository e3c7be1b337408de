"""A rule on the mail that is already there: which it matches, and doing its actions to that."""

from dataclasses import dataclass

from mailstore.accounts import directory
from mailstore.accounts.model import Scope
from mailstore.errors import Conflict, InvalidRequest
from mailstore.mail.model.edits import Edit, Selection
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.orders import Order
from mailstore.mail.model.values import Head, MessageRecord
from mailstore.mail.reads import pages
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.search.query.results import search
from mailstore.search.query.viewpoints import viewpoint_of
from mailstore.service import messages
from mailstore.service.access import Access
from mailstore.service.filters import rules
from mailstore.service.operations import reading


@dataclass(frozen=True, slots=True)
class Preview:
    total: int
    newest: list[MessageRecord]
    cut_short: bool
    files_pending: bool
    as_of: str | None


@reading(Scope.READ)
async def preview(
    access: Access, store: AccountStore, q: str, tz: str, collection: int, limit: int
) -> tuple[Preview, Head]:
    """It refuses a condition that a rule could not be saved with."""
    viewpoint = viewpoint_of(
        await directory.with_mirrored(store.engine, access.account, store.level)
    )

    async def look(snapshot: Snapshot) -> Preview:
        query = await rules.condition_of(snapshot, q.strip(), tz, viewpoint.now)
        await snapshot.collection(collection)
        indexer = access.service.indexer
        found = await search(indexer, snapshot, collection, query, viewpoint, Order.DATE)
        page = await pages.page_of(
            found.listing, 0, limit, mirrored=False, may_mix=snapshot.may_mix
        )
        newest = await pages.records_at(snapshot, page.keys, Order.DATE)
        cut_short = found.matches.cut_short
        return Preview(page.total, newest, cut_short, found.files_pending, found.as_of)

    return await read(store, look)


async def run(
    access: Access,
    id: str,
    collection: int,
    *,
    state: str | None,
    as_of: str | None,
    once: IdempotencyKey | None = None,
) -> tuple[str, Head]:
    """Starts a change to a selection, which can be undone. So nothing is forwarded."""
    access.require(Scope.MODIFY)
    shown, _ = await rules.get(access, id)
    if shown.broken:
        raise Conflict(f"The rule is broken. {shown.broken[0]}")
    rule = shown.rule
    edit = Edit(
        folder=rule.folder,
        add_tags=frozenset(rule.tags),
        seen=rule.seen or None,
        starred=rule.starred or None,
    )
    if edit == Edit():
        raise InvalidRequest("The rule would change nothing: old mail is never forwarded.")
    selection = Selection(collection=collection, q=rule.query, tz=rule.tz, edit=edit, as_of=as_of)
    return await messages.change_selection(access, selection, state, once)

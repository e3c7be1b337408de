"""Restoring an account's filters, whose rules name folders and tags by the backup's numbers."""

from collections.abc import Iterable, Mapping
from functools import partial

from msgspec.structs import replace

from mailstore.admin.backups.contents import Contents, Shelf
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.filters import Filters, Rule
from mailstore.mail.storage.filters import filters_of
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import filters
from mailstore.schema.tables.filters import FILTERS


def saved(shelf: Shelf, found: Contents) -> Filters:
    return filters_of(next(iter(shelf.rows(FILTERS, found.pages)), None))


async def restore(store: AccountStore, then: Filters, known: Mapping[int, int]) -> None:
    """Only to an account that has never had any, so that none which was given up comes back."""
    rules = tuple(_renumbered(rule, known) for rule in then.rules)
    await commit(store, partial(_unless_any, replace(then, rules=rules)))


async def _unless_any(then: Filters, plan: Plan) -> None:
    if not plan.head.filters_revision:
        await filters.change(plan, lambda _: then)


def _renumbered(rule: Rule, known: Mapping[int, int]) -> Rule:
    """A rule whose folder had been deleted is switched off."""

    def live(numbers: Iterable[int]) -> tuple[int, ...]:
        return tuple(sorted({known[number] for number in numbers if number in known}))

    return replace(
        rule,
        enabled=rule.enabled and (rule.folder is None or rule.folder in known),
        folder=None if rule.folder is None else known.get(rule.folder),
        tags=live(rule.tags),
        named=tuple(replace(each, collections=live(each.collections)) for each in rule.named),
    )

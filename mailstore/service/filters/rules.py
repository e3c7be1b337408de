"""An account's rules: keeping them, and seeing which of them are broken.

A rule's condition is words that its owner expects in mail, so even to change one takes `read`.
"""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import asdict, replace

from mailstore.accounts.forwards import checked_targets
from mailstore.accounts.model import Account, Scope
from mailstore.errors import InvalidRequest, TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.filters import Rule
from mailstore.mail.model.idempotency_keys import IdempotencyKey, giving
from mailstore.mail.model.ids import Ids, missing
from mailstore.mail.model.values import MAX_TAGS, Collection, Head, Kind
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import filters as stored
from mailstore.mail.storage.catalog import all_collections, require_kind
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import filters
from mailstore.offloading import offload
from mailstore.search.query import names
from mailstore.search.text.syntax import EVERYTHING, NOTHING, Query
from mailstore.service.access import Access
from mailstore.service.bulk import selections
from mailstore.service.filters import new_forwards
from mailstore.service.operations import reading, writing
from mailstore.service.time_zones import zone_of

MAX_RULES = 200

_NAMING_BYTES = 100  # of mail, which take as long to parse as one name does to compare


class Actions(Struct, frozen=True, kw_only=True):
    folder: int | None = None
    tags: tuple[int, ...] = ()
    seen: bool = False
    starred: bool = False
    forward_to: tuple[str, ...] = ()
    stop: bool = False


class Change(Struct, frozen=True, kw_only=True):
    """None leaves that part as it is."""

    name: str | None = None
    query: str | None = None
    tz: str | None = None
    enabled: bool | None = None
    actions: Actions | None = None
    position: int | None = None  # from 0; a new rule goes last


class Shown(Struct, frozen=True):
    rule: Rule  # its query has the names that its folders and tags have today
    position: int
    broken: tuple[str, ...]  # why, if it is


@reading(Scope.READ)
async def list_all(access: Access, store: AccountStore) -> tuple[list[Shown], Head]:
    return await read(store, _all_shown)


@reading(Scope.READ)
async def get(access: Access, store: AccountStore, id: str) -> tuple[Shown, Head]:
    async def look(snapshot: Snapshot) -> Shown:
        return await _one_shown(snapshot, (await stored.load(snapshot)).rules, id)

    return await read(store, look)


@writing(Scope.MODIFY, Scope.READ)
async def save(
    access: Access,
    store: AccountStore,
    id: str | None,
    change: Change,
    once: IdempotencyKey | None = None,
) -> tuple[Shown, Head]:
    """Without an id, it adds a rule."""
    if change.tz is not None:
        zone_of(change.tz)  # which refuses an unknown one
    account, new = access.account, Rule(id=f"r{secrets.token_hex(8)}", query="")

    async def with_it(snapshot: Snapshot, rules: Sequence[Rule]) -> tuple[Rule, ...]:
        if id is None and len(rules) >= MAX_RULES:
            raise TooLarge(f"An account may have at most {MAX_RULES} rules.")
        changed = list(rules)
        place = len(rules) if id is None else _place_of(rules, id)
        rule = await _changed(snapshot, account, new if id is None else changed.pop(place), change)
        if change.position is not None:
            place = min(change.position, len(changed))
        changed.insert(place, rule)
        return tuple(changed)

    async def before_and_after(snapshot: Snapshot) -> tuple[Sequence[Rule], Sequence[Rule]]:
        rules = (await stored.load(snapshot)).rules
        return rules, await with_it(snapshot, rules)

    async def operation(plan: Plan) -> Shown:
        rules = await with_it(plan, (await filters.current(plan)).rules)
        await _store(access, plan, rules)
        return await _one_shown(plan, rules, id or new.id)

    if change.enabled or change.query or change.tz or change.actions:
        (rules, changed), _ = await read(store, before_and_after)
        await _permit_forwards(access, rules, changed)
    return await commit(store, operation, once=giving(Shown, once), bulk=True)


@writing(Scope.MODIFY, Scope.READ)
async def reorder(
    access: Access, store: AccountStore, ids: Sequence[str], once: IdempotencyKey | None = None
) -> Head:
    async def operation(plan: Plan) -> None:
        old = (await filters.current(plan)).rules
        if len(ids) != len(old) or len(set(ids)) != len(ids):
            raise InvalidRequest(f"`ids` must name each of the {len(old)} rules once.").plainly(
                "The rules were changed elsewhere. Open them again."
            )
        await _store(access, plan, [old[_place_of(old, id)] for id in ids])

    _, head = await commit(store, operation, once=once)
    return head


@writing(Scope.MODIFY)
async def delete(
    access: Access, store: AccountStore, id: str, once: IdempotencyKey | None = None
) -> Head:
    async def operation(plan: Plan) -> None:
        rules = list((await filters.current(plan)).rules)
        del rules[_place_of(rules, id)]
        await _store(access, plan, rules)

    _, head = await commit(store, operation, once=once)
    return head


async def condition_of(snapshot: Snapshot, q: str, tz: str, now: int | None = None) -> Query:
    query = await selections.understood(snapshot, q, tz, now)
    if query in (EVERYTHING, NOTHING):
        raise InvalidRequest("A rule needs a condition. For all new mail, say in:inbox.")
    return query


async def _changed(snapshot: Snapshot, account: Account, rule: Rule, change: Change) -> Rule:
    """Only what changes is checked, so that a broken rule can be switched off."""
    plain = {"name": change.name, "tz": change.tz, "enabled": change.enabled}
    rule = replace(rule, **{field: value for field, value in plain.items() if value is not None})
    if change.query is not None:
        query = await condition_of(snapshot, q := change.query.strip(), rule.tz)
        named = names.bind(query, snapshot.ids, await all_collections(snapshot))
        rule = replace(rule, query=q, named=named)
    if change.actions:
        rule = replace(rule, **asdict(await _checked(snapshot, account, change.actions)))
    return rule


async def _checked(snapshot: Snapshot, account: Account, actions: Actions) -> Actions:
    if actions == Actions():
        raise InvalidRequest("A rule needs at least one action.")
    if len(tags := tuple(sorted(set(actions.tags)))) > MAX_TAGS:
        raise TooLarge(f"A message may have at most {MAX_TAGS} tags.")
    await require_kind(snapshot, Kind.FOLDER, [actions.folder] if actions.folder else [])
    await require_kind(snapshot, Kind.TAG, tags)
    targets = checked_targets(actions.forward_to)
    if own := set(targets).intersection(account.addresses):
        raise InvalidRequest(f"{min(own)} is this account, so a rule cannot forward to it.")
    return replace(actions, tags=tags, forward_to=targets)


def _place_of(rules: Sequence[Rule], id: str) -> int:
    for place, rule in enumerate(rules):
        if rule.id == id:
            return place
    raise missing("rule", id)


async def _all_shown(snapshot: Snapshot) -> list[Shown]:
    return await _shown(snapshot, dict(enumerate((await stored.load(snapshot)).rules)))


async def _one_shown(snapshot: Snapshot, rules: Sequence[Rule], id: str) -> Shown:
    place = _place_of(rules, id)
    (shown,) = await _shown(snapshot, {place: rules[place]})
    return shown


async def _shown(snapshot: Snapshot, rules: Mapping[int, Rule]) -> list[Shown]:
    """`rules` are by position."""
    known = await all_collections(snapshot) if rules else []
    size = _NAMING_BYTES * len(known) * sum(len(rule.named) for rule in rules.values())
    return await offload(snapshot.account, size, partial(_as_of_today, rules, snapshot.ids, known))


def _as_of_today(rules: Mapping[int, Rule], ids: Ids, known: list[Collection]) -> list[Shown]:
    standing = {collection.number for collection in known}
    return [
        Shown(
            replace(rule, query=names.renamed(rule.query, rule.named, ids, known)),
            place,
            tuple(_faults(rule, standing)),
        )
        for place, rule in rules.items()
    ]


def _faults(rule: Rule, standing: set[int]) -> Iterator[str]:
    for named in rule.named:
        if standing.isdisjoint(named.collections):
            yield f"Its condition names {named.name[:64]!r}, which has been deleted."
    if rule.folder and rule.folder not in standing:
        yield "The folder that it moves mail to has been deleted, so the mail stays in the inbox."
    if not standing.issuperset(rule.tags):
        yield "A tag that it adds has been deleted."


async def _permit_forwards(access: Access, rules: Sequence[Rule], changed: Sequence[Rule]) -> None:
    """A rule that is switched off counts only for what is added to it."""
    had = {(rule.id, to) for rule in rules for to in rule.forward_to}
    known = [*access.account.forward_to, *(to for r in rules if r.enabled for to in r.forward_to)]
    after = [to for r in changed for to in r.forward_to if r.enabled or (r.id, to) not in had]
    await new_forwards.permit(access, before=known, after=after, by="a rule")


async def _store(access: Access, plan: Plan, rules: Sequence[Rule]) -> None:
    was = set(_ways_out((await filters.current(plan)).rules))
    await new_forwards.permit_widening(
        access, [way[0] for way in _ways_out(rules) if way not in was]
    )
    await filters.change(plan, lambda old: replace(old, rules=tuple(rules)))


def _ways_out(rules: Sequence[Rule]) -> Iterator[tuple[str, str, str, int]]:
    """Each address with all that decides which mail it gets.

    That includes the rules ahead, which may stop a message, or mark it so that it matches.
    """
    ahead = 0
    for rule in rules:
        if rule.enabled:
            yield from ((to, rule.query, rule.tz, ahead) for to in rule.forward_to)
            ahead = hash((ahead, replace(rule, name="", forward_to=())))

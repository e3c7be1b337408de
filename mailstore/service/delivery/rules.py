"""Trying an account's blocked senders and its rules on a message. It changes nothing."""

from collections.abc import Mapping, Sequence
from functools import partial
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from mailstore.accounts import addresses, directory
from mailstore.accounts.model import Account
from mailstore.mail.model.filters import Rule, Sorting
from mailstore.mail.model.values import BUILT_IN, MAX_TAGS, MessageState
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import levels
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.search.indexing import read_ahead
from mailstore.search.query import language, names, single
from mailstore.search.query.single import Candidate, NeedsFiles, NeedsTwins, Test
from mailstore.search.query.viewpoints import viewpoint_of
from mailstore.service.delivery.arrivals import Incoming

# For each character of the conditions: the bytes of mail that take as long to parse as it takes to
# compile, and the memory that it then has.
_COMPILING_BYTES = 64
_MEMORY_BYTES = 150
_CHARACTERS_PER_PASS = 2_000  # of conditions, which take as long to try as the mail does to parse

_Compiled = list[tuple[Rule, Test]]


class _NeedsTargets(Exception):
    """A condition asks where the mail is, and earlier rules have filed it under these."""

    def __init__(self, numbers: set[int]) -> None:
        self.numbers = numbers


def is_blocked(blocked: Sequence[str], incoming: Incoming) -> bool:
    """By its From field or its envelope."""
    if not blocked:
        return False
    author = incoming.mail.sender
    senders = {incoming.arrival.sender, author.email if author else ""}
    return any(blocking(blocked, sender) for sender in senders)


def blocking(blocked: Sequence[str], sender: str) -> list[str]:
    """Those of `blocked` that cover `sender`. A domain stands for its subdomains too."""
    if not (found := addresses.matches(sender)):
        return []
    labels = addresses.domain_of(found[-1]).split(".")
    above = ["@" + ".".join(labels[at:]) for at in range(1, len(labels))]
    return [each for each in (*found, *above) if each in blocked]


async def apply(
    store: AccountStore,
    account: Account,
    rules: tuple[Rule, ...],
    incoming: Incoming,
    state: MessageState,
) -> Sorting:
    """`state` is how it would be filed without rules. Each rule sees what those before it did."""
    if not rules:
        return Sorting(state)
    compiled, characters = await _compiled(store, rules)
    prepared, own = incoming.prepared, viewpoint_of(account.addresses).addresses
    message = Candidate(incoming.mail, prepared.size, prepared.received_at, own)
    work, standing = prepared.size, dict.fromkeys(BUILT_IN, True)
    while True:
        try:
            size = work * (1 + characters // _CHARACTERS_PER_PASS)
            return await offload(
                account.id, size, partial(_sort, compiled, message, state, standing)
            )
        except NeedsFiles:
            message.files = await read_ahead.file_tokens(store, incoming.mail, prepared.digest)
            work += len(message.files)
        except NeedsTwins:
            twins = await directory.mirrored(store.engine, account, store.defers_at or store.level)
            message.twins = viewpoint_of(tuple(twins)).addresses
        except _NeedsTargets as needs:
            standing |= await _which_stand(store, needs.numbers)


async def _which_stand(store: AccountStore, numbers: set[int]) -> dict[int, bool]:
    lowest = levels.to_read(store.worker, store.account, store.defers_at or store.level)
    found, _ = await read(lowest, lambda snapshot: snapshot.collections(numbers))
    return {number: number in found and not found[number].deleted for number in numbers}


async def _compiled(store: AccountStore, rules: tuple[Rule, ...]) -> tuple[_Compiled, int]:
    """Those that are switched on, and the length of their conditions."""
    cache, key = store.worker.cache, ("rules", store.account)
    known = cache.get(key)
    if known is None or known[0] != rules:
        enabled = [rule for rule in rules if rule.enabled]
        characters = sum(len(rule.query) for rule in enabled)
        made = await offload(
            store.account, _COMPILING_BYTES * characters, lambda: list(map(_compile, enabled))
        )
        cache.put(key, known := (rules, made, characters), _MEMORY_BYTES * characters)
    return known[1], known[2]


def _compile(rule: Rule) -> tuple[Rule, Test]:
    query = language.parse(rule.query, ZoneInfo(rule.tz))
    return rule, single.compiled(query, names.sets_of(rule.named))


def _sort(
    compiled: _Compiled, message: Candidate, state: MessageState, standing: Mapping[int, bool]
) -> Sorting:
    """The commit leaves out a deleted folder or tag. Here that matters only to later rules."""
    matched = list[Rule]()
    for rule, matches in compiled:
        if rule.named and (unknown := {state.folder, *state.tags} - standing.keys()):
            raise _NeedsTargets(unknown)
        if matches(message, state):
            matched.append(rule)
            state = _sorted_by(rule, state, standing)
            if rule.stop:
                break
    forward_to = dict.fromkeys(address for rule in matched for address in rule.forward_to)
    return Sorting(state, tuple(forward_to), tuple(rule.id for rule in matched))


def _sorted_by(rule: Rule, state: MessageState, standing: Mapping[int, bool]) -> MessageState:
    tags = [tag for tag in dict.fromkeys(state.tags + rule.tags) if standing.get(tag, True)]
    return replace(
        state,
        folder=rule.folder if rule.folder and standing.get(rule.folder, True) else state.folder,
        tags=tuple(sorted(tags[:MAX_TAGS])),
        seen=state.seen or rule.seen,
        starred=state.starred or rule.starred,
    )

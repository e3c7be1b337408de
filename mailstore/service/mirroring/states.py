"""The state of each of JMAP's types of data, and which of them some commits have changed.

Mail has the account's state, and the log says what changed. The other types are short lists, whose
state is made of their content: see `Fingerprint`.
"""

import re
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

from msgspec import msgpack

from mailstore.accounts import directory
from mailstore.accounts.model import Scope
from mailstore.errors import StateTooOld
from mailstore.mail.model.values import ChangeSet, Delta, Head
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import heads
from mailstore.mail.storage.filters import load
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.mirroring import history, senders, sending
from mailstore.service.operations import reading

QUOTA, VACATION = "storage", "singleton"  # the ids of the two

_FINGERPRINT = re.compile(r"([0-9]{1,9})-([0-9a-f]+)-[0-9a-f]+")
_OF_MAIL = frozenset({"Email", "Thread", "Mailbox", "EmailDelivery"})
_OF_SETTINGS = frozenset({"Identity", "EmailSubmission", "VacationResponse"})
TYPES = _OF_MAIL | _OF_SETTINGS | {"Quota"}


class Fingerprint(NamedTuple):
    """Of a list that grows at its end. By it, a later list can tell what is new."""

    length: int
    ids: str
    content: str

    @classmethod
    def of(cls, things: Mapping[str, object], length: int | None = None) -> "Fingerprint":
        first = list(things.items())[:length]
        return cls(len(first), _digest([id for id, _ in first]), _digest(first))

    def __str__(self) -> str:
        return "-".join(map(str, self))


def changes_since(state: str, things: Mapping[str, object]) -> tuple[list[str], list[str]]:
    """The ids that were added, and those that may have changed. It cannot tell of a removal."""
    known = _FINGERPRINT.fullmatch(state)
    then = Fingerprint.of(things, int(known[1]) if known else 0)
    if not known or then.ids != known[2]:
        raise StateTooOld("The changes since that state are not known. Load the list afresh.")
    ids = list(things)
    return ids[then.length :], [] if str(then) == state else ids[: then.length]


@reading(Scope.READ, shared=True)
async def quotas(access: Access, store: AccountStore) -> dict[str, tuple[int, int]]:
    return await _quotas(store, await heads.current(store))


@reading(Scope.READ, shared=True)
async def changed_since(
    access: Access, store: AccountStore, state: str, wanted: frozenset[str]
) -> tuple[dict[str, str], Head]:
    head = await heads.current(store)
    return await changed_between(store, state, head, wanted), head


async def changed_between(
    store: AccountStore, state: str, head: Head, wanted: frozenset[str]
) -> dict[str, str]:
    """The present state of each wanted type that may have changed."""
    try:
        changed = _types_in(await history.all_since(store, state, head))
    except StateTooOld:
        changed = set(TYPES)
    return {name: await _state_of(name, store, head) for name in sorted(changed & wanted)}


def _types_in(commits: Sequence[ChangeSet]) -> set[str]:
    changed: set[str] = set()
    for commit in commits:
        happened = {
            "Email": commit.flagged,
            "Thread": commit.threads != Delta(),
            "Mailbox": commit.folders != Delta(),
            "EmailDelivery": commit.delivered,
            "Quota": commit.messages.created or commit.messages.destroyed,
            **dict.fromkeys(_OF_SETTINGS, commit.touches_sending),
        }
        changed.update(name for name, did in happened.items() if did)
    return changed


async def _state_of(name: str, store: AccountStore, head: Head) -> str:
    things: Mapping[str, object]
    match name:
        case "Quota":
            things = await _quotas(store, head)
        case "Identity":
            things = {each.id: each for each in await senders.identities_in(store)}
        case "EmailSubmission":
            things = {each.submission.id: each for each in await sending.tracked_in(store)}
        case "VacationResponse":
            things = {VACATION: (await read(store, load))[0].vacation_or_default}
        case _:
            return str(head.state)
    return str(Fingerprint.of(things))


async def _quotas(store: AccountStore, head: Head) -> dict[str, tuple[int, int]]:
    """What is used, and the limit, if there is one."""
    account = await directory.get(store.engine, store.account)
    return {QUOTA: (head.usage, account.quota)} if account and account.quota is not None else {}


def _digest(value: object) -> str:
    return blake2b(msgpack.encode(value), digest_size=8).hexdigest()

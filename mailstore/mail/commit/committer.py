"""What a worker holds to make commits: waiting changes, their small bodies, and its memory."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from mailstore.mail.commit.attempts import Committed
from mailstore.mail.commit.memory import Memory, memories
from mailstore.mail.commit.packing import OpenPacks
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import Head, MessageRecord
from mailstore.mail.storage.worker import Worker


@dataclass(frozen=True, slots=True)
class Request:
    operation: Callable[[Plan], Awaitable[Any]]
    once: IdempotencyKey | None
    bulk: bool
    messages: Sequence[int]
    links: Sequence[int]
    folders: Sequence[int]
    begin: Callable[[], object] | None
    answer: asyncio.Future[tuple[Any, Head, Committed[Any]]]


@dataclass(eq=False)
class Committer:
    queues: dict[str, deque[Request]] = field(default_factory=dict)  # by account
    packs: OpenPacks = field(default_factory=OpenPacks)
    memories: LRUCache[str, Memory] = field(default_factory=memories)
    # Run inside the plan that delivers a message, to add what must be durable with it.
    delivery_hooks: list[Callable[[Plan, MessageRecord], None]] = field(default_factory=list)
    # Run inside a plan that has added so many bytes under that quota.
    growth_hooks: list[Callable[[Plan, int, int], Awaitable[None]]] = field(default_factory=list)
    # Run inside a plan that has moved or copied a message out of that folder.
    move_hooks: list[Callable[[Plan, MessageRecord, int], None]] = field(default_factory=list)


_committers = WeakKeyDictionary[Worker, Committer]()


def committer_of(worker: Worker) -> Committer:
    """A worker has exactly one, so that all of its changes to an account share a queue."""
    if worker not in _committers:
        _committers[worker] = Committer()
    return _committers[worker]

"""Ways to break the protocol, which show that the harness would notice."""

from enum import StrEnum
from typing import Any
from unittest.mock import AsyncMock, patch

from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.storage.heads import HeadRow


class Sabotage(StrEnum):
    SKIP_FINISHING = "skip-finishing"  # another's commit is marked applied, without its batch
    FORGET_KEYS = "forget-keys"  # a repeated write is made again
    KEEP_MODSEQS = "keep-modseqs"  # a message whose flags change keeps its modseq
    TRUST_MEMORY = "trust-memory"  # remembered rows are taken for true after commits change them
    SKIP_WAITING = "skip-waiting"  # a reader takes a commit for applied before its batch
    LOSE_BODIES = "lose-bodies"  # a commit names a body that was never written


def commit(sabotage: Sabotage) -> None:
    """In this process, for good."""
    match sabotage:
        case Sabotage.SKIP_FINISHING:
            patch("mailstore.mail.storage.redo.decode", lambda redo: []).start()
        case Sabotage.FORGET_KEYS:
            patch("mailstore.mail.commit.queue.run_once", _run_again).start()
        case Sabotage.KEEP_MODSEQS:
            patch("mailstore.mail.writes.filing.flags_of", lambda state: None).start()
        case Sabotage.TRUST_MEMORY:
            patch("mailstore.mail.commit.memory.KnownRows.follow", _move_on).start()
        case Sabotage.SKIP_WAITING:
            patch("mailstore.mail.storage.heads._await_applied", _as_applied).start()
        case Sabotage.LOSE_BODIES:
            patch("mailstore.mail.storage.bodies.write", AsyncMock()).start()


def _move_on(known: Any, head: object, writes: object) -> None:
    known.head = head


async def _as_applied(store: object, reading: HeadRow) -> HeadRow:
    return reading._replace(is_applied=True)


async def _run_again(plan: Plan, once: IdempotencyKey, operation: Any) -> tuple[Any, int]:
    return await operation(plan), plan.seq

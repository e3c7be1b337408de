"""Ways to break the protocol, which show that the harness would notice."""

from enum import StrEnum
from typing import Any
from unittest.mock import patch

from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.idempotency_keys import IdempotencyKey


class Sabotage(StrEnum):
    SKIP_FINISHING = "skip-finishing"  # another's commit is marked applied, without its batch
    FORGET_KEYS = "forget-keys"  # a repeated write is made again
    KEEP_MODSEQS = "keep-modseqs"  # a message whose flags change keeps its modseq


def commit(sabotage: Sabotage) -> None:
    """In this process, for good."""
    match sabotage:
        case Sabotage.SKIP_FINISHING:
            patch("mailstore.mail.storage.redo.decode", lambda redo: []).start()
        case Sabotage.FORGET_KEYS:
            patch("mailstore.mail.commit.queue.run_once", _run_again).start()
        case Sabotage.KEEP_MODSEQS:
            patch("mailstore.mail.writes.filing.flags_of", lambda state: None).start()


async def _run_again(plan: Plan, once: IdempotencyKey, operation: Any) -> tuple[Any, int]:
    return await operation(plan), plan.seq

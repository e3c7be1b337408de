"""The counts of the bodies that copies share. One that is too low would delete a body in use."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mailstore.admin.checking.expectations import Expectations
from mailstore.admin.checking.suspects import Finding, Suspect
from mailstore.engines.port import Key, Row
from mailstore.mail.commit.plan import Plan
from mailstore.mail.storage import destroyed
from mailstore.mail.storage.ledger import PACK_RANGES
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.mail import SHARED_BODIES

_TOGETHER = 64


@dataclass(frozen=True, slots=True)
class Holders:
    keys: tuple[Key, ...]  # of rows that seem wrong
    messages: tuple[int, ...]  # all below `unseen` that name those, or bodies that lack a row
    unseen: int  # messages from this number on came after the survey, and may be further copies

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        later = range(self.unseen, snapshot.head.next_message)
        records = await snapshot.records([*self.messages, *later])
        kept = await destroyed.kept(snapshot, [*self.messages, *later])
        records |= {number: each.record for number, each in kept.items()}
        holders = Counter[Key](record.fixed.body.key for record in records.values())
        keys = {*self.keys, *(records[n].fixed.body.key for n in self.messages if n in records)}
        stored = await snapshot.rows(SHARED_BODIES, keys)
        due = {key: (*key, holders[key]) for key in keys if holders[key] > 1}
        wrong = {key for key in keys if stored.get(key) != due.get(key)}
        if not wrong:
            return None

        async def mend(plan: Plan) -> None:
            for key in wrong:
                if key in due:
                    plan.put(SHARED_BODIES, due[key])
                else:
                    plan.delete(SHARED_BODIES, key)

        ids = [snapshot.ids.message(n) for n, r in records.items() if r.fixed.body.key in wrong]
        named = ", ".join(ids[:_TOGETHER]) or "messages that are gone"
        return Finding(f"shared_bodies has wrong counts for {named}", mend)


async def suspects(expected: Expectations) -> list[Suspect]:
    """Follows all records, of whose bodies only hashes are kept."""
    hashes = np.frombuffer(expected.body_hashes, np.int64)
    values, counts = np.unique(hashes[hashes != 0], return_counts=True)
    unmatched = dict(zip(values[counts > 1].tolist(), counts[counts > 1].tolist(), strict=True))
    keys: dict[int, list[Key]] = defaultdict(list)
    async for pack, part, holders in _rows(expected.store):
        if unmatched.pop(hashed := hash((pack, part)), None) != holders:
            keys[hashed].append((pack, part))
    doubted = list(keys.keys() | unmatched.keys())
    return [
        Holders(
            tuple(key for hashed in some for key in keys[hashed]),
            tuple(np.flatnonzero(np.isin(hashes, some)).tolist()),
            len(hashes),
        )
        for start in range(0, len(doubted), _TOGETHER)
        for some in [doubted[start : start + _TOGETHER]]
    ]


async def _rows(store: AccountStore) -> AsyncIterator[Row]:
    for start, end in pairwise(PACK_RANGES):
        for row in await store.engine.slice(
            SHARED_BODIES, store.account, start=start, end=end, level=store.level
        ):
            yield row

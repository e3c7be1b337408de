"""Sorts parsed mail into what is new and what is not, and adds the new with its origins."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import blake2b

from msgspec import structs

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.commit.segments import rebalance
from mailstore.mail.model.preparing import PreparedMessage
from mailstore.mail.model.values import INBOX, Kind, MessageRecord, MessageState
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.origins import load_origins
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import intake, kept_uids, messages
from mailstore.mail.writes.messages import Stored
from mailstore.mail.writes.origins import set_origins, set_uidls
from mailstore.transfer.collections import Numbers
from mailstore.transfer.top_up.following import origin_of
from mailstore.transfer.top_up.matching import Match, Matcher
from mailstore.transfer.top_up.numbering import Numberings
from mailstore.transfer.top_up.sightings import Sighting

_SMALL_BODY = 2**14


@dataclass(slots=True)
class Sorted:
    new: list[Stored] = field(default_factory=list)  # their bodies are written
    sightings: dict[bytes | None, Sighting] = field(default_factory=dict)  # by fingerprint
    matches: list[Match] = field(default_factory=list)
    repeats: list[Sighting] = field(default_factory=list)  # another file of this run had them


class Adder:
    def __init__(
        self,
        store: AccountStore,
        fingerprints: dict[bytes, int],
        matcher: Matcher,
        numbers: Numbers,
        numberings: Numberings,
    ) -> None:
        self._store, self._fingerprints, self._matcher = store, fingerprints, matcher
        self._numbers, self._numberings = numbers, numberings
        self._met: dict[int, int] = {}  # message numbers by the hash of a place; 0 until committed
        self._grown: set[int] = set()  # the views that may have overfull segments

    async def sort(self, found: Sequence[tuple[PreparedMessage, Sighting]]) -> Sorted:
        """This needs no commit of mail, so it can run beside that of the batch before."""
        mail, fresh = Sorted(), []
        for prepared, sighting in found:
            if (key := hash(sighting.place)) in self._met:
                mail.repeats.append(sighting)
            elif match := self._matcher.match(sighting, self._holder(prepared, sighting)):
                self._met[key] = match.origin.number
                mail.matches.append(match)
            else:
                self._met[key] = 0
                fresh.append((prepared, sighting))
        states = await self._numbers.states(sighting.marks for _, sighting in fresh)
        wanted = {}
        for prepared, sighting in fresh:
            fingerprint = self._free_fingerprint(prepared, states[sighting.marks], sighting)
            wanted[fingerprint] = (prepared, states[sighting.marks])
            mail.sightings[fingerprint] = sighting
        mail.new = list(map(_light, await intake.store_imported(self._store, wanted)))
        return mail

    async def add(self, mail: Sorted) -> tuple[list[tuple[MessageRecord, bytes]], int]:
        """The new records with the digests of their bytes, and how many lost their UIDs."""
        plans: list[Plan] = []

        async def add(plan: Plan, batch: Sequence[Stored]) -> list[MessageRecord]:
            plan.puts_off_splits = True
            plans.append(plan)
            return await self._add(mail.sightings, plan, batch)

        try:
            records = await intake.import_stored(self._store, mail.new, add)
        finally:
            self._grown.update(view for plan in plans for view in plan.changed_rulers)
        added, renumbered = [], 0
        for record, new in zip(records, mail.new, strict=True):
            if record:
                place = mail.sightings[new.fingerprint].place
                self._met[hash(place)] = record.number
                renumbered += self._numberings.is_renumbered(place, record.state)
                added.append((record, new.prepared.digest))
        return added, renumbered

    async def split_segments(self) -> None:
        """Those that `add` left overfull. Failing this, the next commit to touch one splits it."""
        while self._grown:
            split = partial(rebalance, views=self._grown)
            self._grown, _ = await commit(self._store, split, bulk=True)

    async def repeats(self, mail: Sorted) -> AsyncIterator[list[Match]]:
        """In rounds that have no message twice. Each must be committed before the next is asked."""
        source, left = self._matcher.source, mail.repeats
        while left:
            firsts = {self._met[hash(each.place)]: each for each in reversed(left)}
            left = [
                each for each in left if each.marks != firsts[self._met[hash(each.place)]].marks
            ]
            found, _ = await read(
                self._store, partial(load_origins, source=source, numbers={*firsts})
            )
            yield [Match(source, origin, firsts[number]) for number, origin in found.items()]

    def _holder(self, prepared: PreparedMessage, sighting: Sighting) -> int | None:
        folder = self._numbers.find(Kind.FOLDER, sighting.marks.folder) or 0
        return self._fingerprints.get(intake.fingerprint_in(folder, prepared.digest))

    def _free_fingerprint(
        self, prepared: PreparedMessage, state: MessageState, sighting: Sighting
    ) -> bytes:
        """Two runs at once choose the same one, so only the first of their commits adds."""
        fingerprint = intake.fingerprint_of(prepared, state)
        while fingerprint in self._fingerprints:
            salted = fingerprint + ascii(sighting.place).encode()
            fingerprint = blake2b(salted, digest_size=16).digest()
        self._fingerprints[fingerprint] = 0
        return fingerprint

    async def _add(
        self, sightings: Mapping[bytes | None, Sighting], plan: Plan, batch: Sequence[Stored]
    ) -> list[MessageRecord]:
        seen = [sightings[new.fingerprint] for new in batch]
        filed = {at: (seen[at].place, new.state.folder) for at, new in enumerate(batch)}
        uids, records = await self._numberings.take(plan, filed), []
        for at, new in enumerate(batch):
            if at in uids:
                with kept_uids.place(plan, await plan.collection(new.state.folder), uids[at]):
                    records.append(await messages.add(plan, new, quota=self._store.quota))
            else:
                records.append(await messages.add(plan, new, quota=self._store.quota))
        pairs = list(zip(records, seen, strict=True))
        origins = {record.number: origin_of(record.number, each) for record, each in pairs}
        await set_origins(plan, self._matcher.source, origins)
        await set_uidls(
            plan, {r.number: s.uidl for r, s in pairs if s.uidl and r.state.folder == INBOX}
        )
        return records


def _light(new: Stored) -> Stored:
    if len(new.prepared.body) < _SMALL_BODY:
        return new
    return replace(new, prepared=structs.replace(new.prepared, body=b""))

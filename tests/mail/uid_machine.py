"""Adds what a mail app does by UID, so that both views of one mailbox are held against `naive`."""

from dataclasses import dataclass, field
from functools import partial

from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule
from pyroaring import BitMap

from mailstore.mail.model.folders import Appended, FlagChange
from mailstore.mail.model.uids import Flags
from mailstore.mail.reads.folders import whole_index
from mailstore.mail.reads.reading import read
from mailstore.service import folders
from mailstore.service.by_uid import folder_reads, folder_writes
from tests.mail.machine import Machine
from tests.mail.rule_parts import on_the_loop, one_of, picks
from tests.support.api import problem_of

SYSTEM = ("seen", "starred", "answered", "deleted", "draft")
NEVER_GIVEN = 1_000_000

some = st.lists(picks, min_size=1, max_size=12)
flag_sets = st.sets(st.sampled_from([*SYSTEM, "$Forwarded", "Junk"]) | picks, max_size=3)
holds_mail = precondition(lambda self: self.model.held)


@dataclass
class Mirror:
    """What an app keeps of a folder, which it learns only from the changes since a modseq."""

    uid_validity: int
    entries: dict = field(default_factory=dict)
    modseq: int = 0
    seq: int = 0
    last_uid: int = 0


class UidMachine(Machine):
    def __init__(self, *args):
        super().__init__(*args)
        self.mirrors, self.turn = {}, 0

    @rule(rng=st.randoms(use_true_random=True), flags=st.lists(flag_sets, min_size=1, max_size=3))
    @on_the_loop
    async def append(self, rng, flags):
        made = [(*self._new_message(rng), *await self._flags(each)) for each in flags]
        access, folder = await self._access(), made[0][1].folder
        new = [Appended(raw, to, int(m.received_at.timestamp())) for raw, m, to, _ in made]
        placed = await folder_writes.append(access, access.ids.collection_number(folder), new)
        for (_, message, _, names), uid in zip(made, placed.uids, strict=True):
            message.id, thread_id = await self._ids_at(folder, uid)
            message.folder = folder
            self.model.flag(message, names)
            self.model.add(message, thread_id)
            self._given(message, uid)

    @holds_mail
    @rule(
        chosen=some,
        action=st.sampled_from(["add", "remove", "replace"]),
        flags=flag_sets | st.just({"deleted"}),
        if_unchanged=st.booleans(),
    )
    @on_the_loop
    async def store_flags(self, chosen, action, flags, if_unchanged):
        await self._store(chosen, action, flags, if_unchanged)

    @holds_mail
    @rule(chosen=some)
    @on_the_loop
    async def flag_as_deleted(self, chosen):
        await self._store(chosen, "add", {"deleted"}, False)

    @holds_mail
    @rule(chosen=some, among=st.booleans())
    @on_the_loop
    async def expunge(self, chosen, among):
        access, (folder, number, named, uids) = await self._access(), await self._choose(chosen)
        doomed = [m for m in (named if among else self._held(folder)) if m.deleted]
        gone = await folder_writes.expunge(access, number, uids if among else None)
        assert list(gone) == sorted(message.uid for message in doomed)
        self._act(doomed, None)
        self.reached["expunged"] += len(doomed)

    @holds_mail
    @rule(chosen=some, where=picks, moves=st.booleans())
    @on_the_loop
    async def copy_or_move(self, chosen, where, moves):
        access, (folder, number, named, uids) = await self._access(), await self._choose(chosen)
        target = one_of(self.model.of_kind("folder"), where)
        await self._sync(target)
        operation = folder_writes.move if moves else folder_writes.copy
        placed = await operation(access, number, uids, access.ids.collection_number(target))
        assert placed.uid_validity == self.mirrors[target].uid_validity
        assert list(placed.sources) == [message.uid for message in named]
        for message, uid in zip(named, placed.uids, strict=True):
            if moves and target != folder:
                self.model.move(message, target)
                self._given(message, uid)
            else:
                id, thread_id = await self._ids_at(target, uid)
                twin = self.model.copy(message, target, id, next(self.arrivals), thread_id)
                self._given(twin, uid)
        if moves and target == folder:
            self._act(named, None)
            self.model.destroyed = [m for m in self.model.destroyed if m not in named]
        self.reached["moved" if moves else "copied"] += 1

    @precondition(lambda self: any(message.deleted for message in self.model.held))
    @rule(pick=picks)
    @on_the_loop
    async def reach_for_deleted_mail(self, pick):
        message = one_of([m for m in self.model.held if m.deleted], pick)
        path, move = f"/v1/messages/{message.id}", {"folder": "archive"}
        requests = [("GET", path, None), ("PATCH", path, move), ("DELETE", path, None)]
        if not self.model.members(message.thread):
            requests.append(("GET", f"/v1/threads/{message.thread.id}", None))
        for method, url, body in requests:
            assert problem_of(await self.me.http.request(method, url, json=body)) == (
                404,
                "not_found",
            )
        result = await self.me.post("/v1/batch", {"ids": [message.id], "destroy": True})
        assert (result["changed"], result["not_found"]) == ([], [message.id])
        self.reached["hidden"] += 1

    @rule()
    @on_the_loop
    async def sync_every_folder(self):
        await self._sync_all()

    def teardown(self):
        if hasattr(self, "copied_at"):
            on_the_loop(UidMachine._sync_all)(self)
        super().teardown()

    async def _store(self, chosen, action, flags, if_unchanged):
        earlier = {folder: mirror.modseq for folder, mirror in self.mirrors.items()}
        access, (folder, number, named, uids) = await self._access(), await self._choose(chosen)
        (to, names), known = await self._flags(flags), self.mirrors[folder].entries
        since = earlier.get(folder, 0) if if_unchanged else None
        stored = await folder_writes.store_flags(
            access, number, uids, FlagChange(action, to), since
        )
        passed = [m for m in named if since is None or known[m.uid].modseq <= since]
        assert list(stored.modified) == [m.uid for m in named if m not in passed]
        for message, entry in zip(passed, stored.entries, strict=True):
            old = message.flags()
            new = {"add": old | names, "remove": old - names, "replace": names}[action]
            self.model.flag(message, new)
            assert (entry.uid, _names(access, entry.flags)) == (message.uid, new)
            assert (entry.modseq > known[entry.uid].modseq) == (new != old)
            self.reached["undeleted"] += "deleted" in old - new
        self.reached["modified"] += len(stored.modified)

    async def _sync_all(self):
        for folder in self.model.of_kind("folder"):
            await self._sync(folder)

    async def _sync(self, folder):
        """Every way of reading a folder agrees with the model, and no UID changes or returns."""
        access = await self._access()
        number = access.ids.collection_number(folder)
        opened = await folder_reads.open_folder(access, number)
        mirror = self.mirrors.setdefault(folder, Mirror(opened.uid_validity))
        news = await folder_reads.changes_since(
            access, number, mirror.modseq, mirror.seq * (self.turn % 3 > 0)
        )
        assert opened.uid_validity == news.uid_validity == mirror.uid_validity
        assert opened.modseq == news.modseq >= mirror.modseq
        self.reached["vanished"] += any(uid in mirror.entries for uid in news.vanished)
        mirror.entries = {u: e for u, e in mirror.entries.items() if u not in news.vanished}
        mirror.entries |= {entry.uid: entry for entry in news.changed}
        mirror.modseq, mirror.seq = news.modseq, news.seq

        held, entries = self._held(folder), sorted(mirror.entries.values())
        by_id = {access.ids.message(entry.number): entry for entry in entries}
        assert sorted(by_id) == sorted(message.id for message in held)
        for message in held:
            entry = by_id[message.id]
            assert entry.uid == message.uid if message.uid else entry.uid > mirror.last_uid
            assert _names(access, entry.flags) == message.flags()
            assert entry.modseq <= mirror.modseq
            message.uid = entry.uid
        mirror.last_uid = max([mirror.last_uid, *mirror.entries])

        store = self.sites[self.turn % 2].store_of(self.person)
        whole, _ = await read(store, partial(whole_index, number=number))
        assert list(whole) == entries
        assert list(opened.uids) == [entry.uid for entry in entries]
        assert opened.first_unseen == min((m.uid for m in held if not m.seen), default=None)
        assert opened.folder.uid_next > mirror.last_uid
        assert opened.folder.counts[5:] == (
            sum(m.deleted for m in held),
            sum(m.deleted and not m.seen for m in held),
            sum(m.size for m in held),
        )

    async def _choose(self, chosen):
        """Some messages of one folder, in order, and their UIDs with one that names nothing."""
        folder = one_of(self.model.held, chosen[0]).folder
        await self._sync(folder)
        named = sorted({one_of(self._held(folder), pick) for pick in chosen}, key=lambda m: m.uid)
        number = (await self._access()).ids.collection_number(folder)
        return folder, number, named, BitMap([NEVER_GIVEN, *(m.uid for m in named)])

    async def _flags(self, wanted):
        """As the service takes them, and as the model does. A pick stands for a tag."""
        access, tags = await self._access(), self.model.of_kind("tag")
        plain = sorted(w for w in wanted if isinstance(w, str) and w not in SYSTEM)
        numbers = set((await folders.ensure_keywords(access, plain)).values())
        chosen = (one_of(tags, pick) for pick in wanted if isinstance(pick, int) and tags)
        numbers.update(map(access.ids.collection_number, chosen))
        flags = Flags(*(name in wanted for name in SYSTEM), tuple(sorted(numbers)))
        return flags, _names(access, flags)

    async def _ids_at(self, folder, uid):
        """Of a message that was just added, and of the thread that it may have begun."""
        access = await self._access()
        number = access.ids.collection_number(folder)
        (entry,) = await folder_reads.entries(access, number, BitMap([uid]))
        return access.ids.message(entry.number), access.ids.thread(entry.number)

    async def _access(self):
        self.turn += 1
        return await self.sites[self.turn % 5 % 2].access_of(self.person)

    def _given(self, message, uid):
        mirror = self.mirrors.get(message.folder)
        assert mirror is None or uid > mirror.last_uid
        message.uid = uid

    def _held(self, folder):
        return [message for message in self.model.held if message.folder == folder]


def _names(access, flags):
    system = {name for name in SYSTEM if getattr(flags, name)}
    return system | set(map(access.ids.collection, flags.keywords))

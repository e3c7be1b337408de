"""Does everything that a REST client can to a mailbox, and holds each answer against `naive`."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count, cycle

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from tests.mail import naive
from tests.mail.list_rules import SORTS, ListRules
from tests.mail.rule_parts import assert_shows, has_mail, on_the_loop, one_of, picks
from tests.support.api import TINY, letter, problem_of

# As written, and as sorted.
PEOPLE = [
    ("ann@example.org", "ann@example.org"),
    ("Émile Zola <zola@example.org>", "emile zola"),
    ("EMILE ZOLA <ez@example.org>", "emile zola"),
    ("Emil <z@example.org>", "emil"),
    ("王喆 <wang@example.org>", "王喆"),
    ("", ""),
]
SUBJECTS = [("Plans", "plans"), ("Re: PLANS", "plans"), ("AW: [l] Été", "ete"), ("", "")]
# An hour before a new year, which therefore begins on either side of them by zone.
TIMES = [datetime(2019, 12, 31, 23, tzinfo=UTC) + timedelta(hours=h) for h in (0, 1, 2, 900, -9000)]
TIMES.append(datetime(1969, 7, 20, tzinfo=UTC))
NAMES = ["Work", "WORK", "Straße", "STRASSE", "a/b", "inbox", "旅行"]

changes = st.fixed_dictionaries(
    {},
    optional={
        "seen": st.booleans(),
        "starred": st.booleans(),
        "answered": st.booleans(),
        "folder": picks | st.sampled_from(["trash", "spam", "restore"]),
        "add_tags": st.lists(picks, min_size=1, max_size=2),
        "remove_tags": st.lists(picks, min_size=1, max_size=2),
    },
)
actions = st.one_of(changes, changes, changes, st.just({"folder": "restore"}), st.none())


class Machine(ListRules):
    def __init__(self, loop, sites, reached: Counter):
        super().__init__()
        self.loop, self.sites, self.reached = loop, sites, reached
        self.model = naive.Mailbox(TINY.thread_size)
        self.arrivals = count()
        self.states = []  # the server's, each with the model's clock and lists
        self.delivered = set()  # since the copy last caught up
        self.copy = {"messages": {}, "threads": {}, "collections": {}}

    @property
    def me(self):
        """Each request goes to the other worker."""
        return next(self.clients)

    @initialize(rng=st.randoms(use_true_random=True))
    @on_the_loop
    async def begin(self, rng):
        self.person = person = await self.sites[0].person()
        self.clients = cycle([replace(person, http=s.client(person.token)) for s in self.sites])
        first = await self.me.get("/v1/collections")
        self.copy["collections"] = {item["id"]: item for item in first["items"]}
        self.copied_at = first["state"]
        for kind, name in (("tag", "Red"), ("tag", "Blue"), ("folder", "Old")):
            await self._create(kind, name, None)
        for _ in range(rng.choice([0, 20, 35])):
            await self._add(rng)

    @rule(rng=st.randoms(use_true_random=True), number=st.integers(1, 5))
    @on_the_loop
    async def add(self, rng, number):
        for _ in range(number):
            await self._add(rng)

    @has_mail
    @rule(pick=picks, action=actions)
    @on_the_loop
    async def change_or_destroy(self, pick, action):
        message, change = one_of(self.model.messages, pick), self._change(action)
        path = f"/v1/messages/{message.id}"
        self._act([message], change)
        if change is None:
            await self.me.delete(path)
            assert problem_of(await self.me.http.get(path)) == (404, "not_found")
        else:
            assert_shows([await self.me.patch(path, change)], [message.shown()])

    @precondition(lambda self: self.model.destroyed)
    @rule(pick=picks, erases=st.booleans())
    @on_the_loop
    async def undelete_or_erase(self, pick, erases):
        model, listed = self.model, await self.me.walk("/v1/destroyed", limit=7)
        assert {item["id"] for item in listed} == {message.id for message in model.destroyed}
        message = one_of(model.destroyed, pick)
        if erases or message.folder not in model.collections:
            erasure = await self.me.post("/v1/destroyed/erase", {"ids": [message.id]})
            assert (await self.me.finished(erasure["task"]))["done"] == 1
            model.destroyed.remove(message)
        else:
            summary = await self.me.post(f"/v1/destroyed/{message.id}/undelete", None)
            back = model.undelete(message, summary["id"], next(self.arrivals), summary["thread_id"])
            assert_shows([summary], [back.shown()])
            self.reached["brought back"] += 1

    @has_mail
    @rule(chosen=st.lists(picks, max_size=25), action=actions, undo=st.booleans())
    @on_the_loop
    async def batch_of_ids(self, chosen, action, undo):
        named = [one_of(self.model.messages, pick) for pick in chosen]
        ids = [message.id for message in named]
        await self._batch({"ids": [*ids, "nothing"]}, set(named), action, undo)

    @has_mail
    @rule(chosen=st.lists(picks, max_size=8), where=picks, action=actions, undo=st.booleans())
    @on_the_loop
    async def batch_of_threads(self, chosen, where, action, undo):
        threads, collection = [one_of(self.model.threads, p) for p in chosen], self._place(where)
        ids = [(thread.former_ids or [thread.id])[0] for thread in threads]
        named = {message for message in self.model.listed(collection) if message.thread in threads}
        await self._batch({"thread_ids": [*ids, "nothing"], "in": collection}, named, action, undo)

    @has_mail
    @rule(where=picks, spared=st.lists(picks, max_size=3), since=st.none() | picks, action=actions)
    @on_the_loop
    async def batch_of_a_selection(self, where, spared, since, action):
        collection, change = self._place(where), self._change(action)
        excepted = [one_of(self.model.messages, pick).id for pick in spared]
        select, clock = {"in": collection, "except_ids": excepted}, self.model.clock
        named = self.model.listed(collection)
        if since is not None and self.states:
            select["state"], clock, then = one_of(self.states[::-1], since % 16)
            named = [m for m in named if m in then.get(collection, ())]
        named = [m for m in named if m.id not in excepted and m.entered <= clock]
        accepted = await self.me.post("/v1/batch", {"select": select} | _doing(change))
        task = await self.me.finished(accepted["task"])
        assert (task["status"], task["done"], task["total"]) == ("done", len(named), len(named))
        self._act(named, change)
        if change is None and collection in naive.HIDDEN:  # its deleted mail goes too
            flagged = [m for m in self.model.held if m.deleted and m.folder == collection]
            self._act([m for m in flagged if m.entered <= clock], None)

    @rule(kind=st.sampled_from(["folder", "tag"]), name=st.sampled_from(NAMES), parent=picks)
    @on_the_loop
    async def create_collection(self, kind, name, parent):
        await self._create(kind, name, self._parent(kind, parent))

    @precondition(lambda self: self._own())
    @rule(pick=picks, name=st.none() | st.sampled_from(NAMES), parent=st.none() | picks)
    @on_the_loop
    async def rename_or_move_collection(self, pick, name, parent):
        id = one_of(self._own(), pick)
        old, change = self.model.collections[id], {"name": name} if name else {}
        if parent is not None:
            change["parent_id"] = self._parent(old["kind"], parent)
        response = await self.me.http.patch(f"/v1/collections/{id}", json=change)
        if self.model.may_place(id, **old | change):
            old |= change
            assert response.json() == self.model.counted(id)
        else:
            assert problem_of(response) == (409, "conflict")

    @precondition(lambda self: self._own())
    @rule(pick=picks)
    @on_the_loop
    async def delete_collection(self, pick):
        id = one_of(self._own(), pick)
        response = await self.me.http.delete(f"/v1/collections/{id}")
        if any(other["parent_id"] == id for other in self.model.collections.values()):
            assert problem_of(response) == (409, "conflict")
        else:
            assert response.status_code == 204
            self.model.delete_collection(id)

    @has_mail
    @rule(pick=picks)
    @on_the_loop
    async def open_thread(self, pick):
        thread = one_of(self.model.threads, pick)
        for id in (thread.id, *thread.former_ids):
            found = await self.me.get(f"/v1/threads/{id}")
            assert found["id"] == thread.id
            assert_shows(found["messages"], [m.shown() for m in self.model.members(thread)])

    @rule()
    @on_the_loop
    async def catch_up(self):
        await self._catch_up()

    @on_the_loop
    async def teardown(self):
        if not hasattr(self, "copied_at"):
            return
        await self._catch_up()
        for id, collection in (await self.me.collections()).items():
            assert collection == self.model.counted(id)
            for sort in SORTS if collection["total"] else ["date"]:
                which = (id, sort, next(self.arrivals) % 5 < 2)
                rows = self.model.rows(id, sort, mirrored=which[2])
                self._assert_page(await self._get(which, limit=500), rows, 0, 500)

    async def _catch_up(self):
        """A client that fetches only what /v1/changes names has the truth."""
        paths = {"messages": "/v1/messages/{}", "threads": "/v1/threads/{}"}
        has_more = True
        while has_more:
            news, collections = await self.me.get("/v1/changes", since=self.copied_at), None
            self.copied_at, has_more = news["state"], news["has_more"]
            assert set(news["delivered"]) == self.delivered & {*news["messages"]["created"]}
            for kind, copy in self.copy.items():
                assert not copy.keys() & news[kind]["created"]
                assert copy.keys() >= {*news[kind]["updated"], *news[kind]["destroyed"]}
                for id in news[kind]["destroyed"]:
                    del copy[id]
                for id in news[kind]["created"] + news[kind]["updated"]:
                    if kind in paths:
                        copy[id] = (await self.me.http.get(paths[kind].format(id))).json()
                    else:
                        collections = collections or await self.me.collections()
                        copy[id] = collections.get(id)
        model, self.delivered = self.model, set()
        assert self.copy["collections"] == {id: model.counted(id) for id in model.collections}
        assert self.copy["messages"].keys() == {message.id for message in model.messages}
        copied = [self.copy["messages"][message.id] for message in model.messages]
        assert_shows(copied, [message.shown() for message in model.messages])
        assert self.copy["threads"].keys() == {thread.id for thread in model.threads}
        for thread in model.threads:
            members = [message.shown() for message in model.members(thread)]
            assert_shows(self.copy["threads"][thread.id]["messages"], members)

    async def _add(self, rng):
        raw, message = self._new_message(rng)
        moment = message.received_at.isoformat()
        params = {"folder": message.folder, "seen": message.seen, "received_at": moment}
        response = await self.me.http.post("/v1/messages", content=raw, params=params)
        assert response.status_code == 201, response.text
        model, summary, threads = self.model, response.json(), len(self.model.all_threads)
        message.id = summary["id"]
        model.add(message, summary["thread_id"])
        assert_shows([summary], [message.shown()])
        self.delivered.add(message.id)
        lists = {id: model.listed(id) for id in model.collections}
        self.states.append((response.headers["Mailstore-State"], model.clock, lists))
        self.reached["merge"] += len(model.all_threads) < threads
        self.reached["full thread"] += len(model.held_in(message.thread)) == TINY.thread_size

    def _new_message(self, rng):
        (sender, by_sender), (to, by_to) = rng.choice(PEOPLE), rng.choice(PEOPLE)
        (subject, by_subject), prepared = rng.choice(SUBJECTS), next(self.arrivals)
        own, *cited = (f"<{rng.randrange(14)}@x>" for _ in range(rng.randint(1, 3)))
        body = f"Letter {prepared:04}" + "!" * rng.randrange(3)
        raw = letter(
            subject, sender=sender, to=to, body=body, Message_ID=own, References=" ".join(cited)
        )
        folder = rng.choice(["inbox"] * 16 + self.model.of_kind("folder"))
        moment, seen = rng.choice(TIMES), rng.random() < 0.5
        return raw, naive.Message(
            id=None,
            prepared=prepared,
            received_at=moment,
            size=len(raw),
            texts={"sender": by_sender, "recipient": by_to, "subject": by_subject},
            sender_email=sender.rpartition("<")[2].rstrip(">"),
            preview=body,
            mentions={own, *cited},
            folder=folder,
            seen=seen,
        )

    async def _create(self, kind, name, parent_id):
        new = {"kind": kind, "name": name, "parent_id": parent_id}
        response = await self.me.http.post("/v1/collections", json=new)
        if self.model.may_place(None, **new):
            self.model.collections[id := response.json()["id"]] = new
            assert response.json() == self.model.counted(id)
        else:
            assert problem_of(response) == (409, "conflict")

    async def _batch(self, naming, named, action, undo):
        change, befores = self._change(action), {m.id: (m, m.state(), m.home) for m in named}
        result = await self.me.post("/v1/batch", naming | _doing(change))
        assert result["not_found"] == ["nothing"]
        assert sorted(entry["id"] for entry in result["changed"]) == sorted(befores)
        self._act(named, change)
        for entry in result["changed"]:
            message, before, home = befores[entry["id"]]
            back = entry["before"]
            told = {"restore_to": home} | back | {"tags": sorted(back["tags"])}
            assert told == before | {"restore_to": home}
            if undo and change is not None:
                await self.me.post("/v1/batch", {"ids": [message.id], "change": back})
                self.model.change(message, before)
                message.home = home
                self.reached["undo"] += 1

    def _act(self, messages, change):
        for message in messages:
            self.model.destroy(message) if change is None else self.model.change(message, change)

    def _change(self, action):
        """Puts ids in place of picks. None destroys."""
        if action is None:
            return None
        change, tags = dict(action), self.model.of_kind("tag")
        if change.get("folder") == "restore":
            change["restore"] = bool(change.pop("folder"))
        elif isinstance(change.get("folder"), int):
            change["folder"] = one_of(self.model.of_kind("folder")[::-1], change["folder"])
        added, removed = (
            {one_of(tags, pick) for pick in change.get(field, ()) if tags}
            for field in ("add_tags", "remove_tags")
        )
        return change | {"add_tags": sorted(added), "remove_tags": sorted(removed - added)}

    def _own(self):
        return list(self.model.collections)[8:]

    def _parent(self, kind, pick):
        own = [id for id in self.model.of_kind(kind) if id in self._own()]
        return one_of([None, *own, "inbox" if kind == "folder" else None], pick)


def _doing(change):
    return {"destroy": True} if change is None else {"change": change}

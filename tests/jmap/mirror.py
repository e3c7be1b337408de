"""A JMAP client's copy of an account, which learns of nothing but through the changes methods."""

from collections import Counter

MAX_CHANGES = 2
PROPERTIES = {
    "Mailbox": [
        *("name", "parentId"),
        *("totalEmails", "unreadEmails", "totalThreads", "unreadThreads"),
    ],
    "Email": ["blobId", "threadId", "mailboxIds", "keywords", "receivedAt", "size"],
    "Thread": ["emailIds"],
}


class Mirror:
    def __init__(self, objects, results, states):
        self.objects = objects  # by type, and then by id
        self.results = results  # the ids of each query, by its name
        self.states = states  # by type, or by a query's name
        self.met = Counter()

    @classmethod
    async def load(cls, jmap, queries):
        """`queries` has the arguments of each Email/query, by a name."""
        objects, results, states = {}, {}, {}
        for method, response, name in await jmap.request(
            *([f"{kind}/get", {"properties": it}, kind] for kind, it in PROPERTIES.items()),
            *(["Email/query", it, name] for name, it in queries.items()),
        ):
            assert method != "error", response
            if name in queries:
                results[name], states[name] = response["ids"], response["queryState"]
            else:
                objects[name] = {each.pop("id"): each for each in response["list"]}
                states[name] = response["state"]
        return cls(objects, results, states)

    async def catch_up(self, jmap, queries):
        for kind in PROPERTIES:
            await self._follow(jmap, kind)
        asked = {
            name: it | {"sinceQueryState": self.states[name], "calculateTotal": True}
            for name, it in queries.items()
        }
        calls = (["Email/queryChanges", it, name] for name, it in asked.items())
        for method, changes, name in await jmap.request(*calls):
            assert method != "error", (name, changes)
            self._splice(name, changes)

    async def _follow(self, jmap, kind):
        known, wanted, has_more = self.objects[kind], {}, True
        while has_more:
            changes = await jmap.call(
                f"{kind}/changes", sinceState=self.states[kind], maxChanges=MAX_CHANGES
            )
            created, updated, destroyed = map(changes.get, ("created", "updated", "destroyed"))
            assert len(created + updated + destroyed) <= MAX_CHANGES
            assert known.keys().isdisjoint(created), (kind, changes)
            assert known.keys() >= {*updated, *destroyed}, (kind, changes)
            known |= {id: {} for id in created}
            for id in created + updated:
                only = id in updated and changes.get("updatedProperties")
                wanted.setdefault(id, set()).update(only or PROPERTIES[kind])
            for id in destroyed:
                del known[id]
                wanted.pop(id, None)
            self.states[kind], has_more = changes["newState"], changes["hasMoreChanges"]
            self.met[f"{kind} changes in pieces"] += has_more
            self.met[f"{kind} destroyed"] += len(destroyed)
        if wanted:
            got = await jmap.call(f"{kind}/get", ids=list(wanted), properties=PROPERTIES[kind])
            assert not got["notFound"], (kind, got)
            for each in got["list"]:
                known[each["id"]] |= {name: each[name] for name in wanted[each["id"]]}

    def _splice(self, name, changes):
        """RFC 8620 section 5.6."""
        old = self.results[name]
        ids = [id for id in old if id not in changes["removed"]]
        for item in changes["added"]:
            ids.insert(item["index"], item["id"])
        assert len(ids) == changes["total"], (name, old, changes)
        self.results[name], self.states[name] = ids, changes["newQueryState"]
        self.met[f"{name} gained"] += bool(set(ids) - set(old))
        self.met[f"{name} lost"] += bool(set(old) - set(ids))

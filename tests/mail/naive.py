"""A mailbox as the interface describes it: lists and `sorted()`, and nothing of the product's.

It takes its ids from the server's answers, and everything else from the letters it is given.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime

FOLDERS = ("inbox", "sent", "drafts", "archive", "spam", "trash")
HIDDEN = ("spam", "trash")
TEXT_SORTS = ("sender", "recipient", "subject")


@dataclass(eq=False)
class Message:
    id: str
    prepared: int
    received_at: datetime
    size: int
    texts: dict[str, str]  # by sort, without case, accents or prefixes
    sender_email: str | None
    preview: str
    mentions: set[str]  # Message-ID and References
    folder: str
    seen: bool
    starred: bool = False
    answered: bool = False
    tags: set[str] = field(default_factory=set)
    home: str = "inbox"
    entered: int = 0
    thread: "Thread" = None
    uid: int | None = None  # None until the server has said which it has in its folder
    deleted: bool = False
    draft: bool = False
    keywords: frozenset[str] = frozenset()  # those that are not tags

    def flags(self):
        system = ("seen", "starred", "answered", "deleted", "draft")
        return {name for name in system if getattr(self, name)} | self.tags | self.keywords

    def is_in(self, collection):
        if self.deleted:
            return False
        if self.folder in HIDDEN:
            return collection == self.folder
        return collection in (self.folder, "all", *self.tags) or (
            collection == "starred" and self.starred
        )

    def key(self, sort):
        """Ascending keys give the default order."""
        newest_first = (-self.received_at.timestamp(), -self.prepared)
        if sort == "size":
            return (-self.size, *newest_first)
        return (self.texts[sort], *newest_first) if sort in TEXT_SORTS else newest_first

    def state(self):
        flags = {"seen": self.seen, "starred": self.starred, "answered": self.answered}
        return flags | {"folder": self.folder, "tags": sorted(self.tags)}

    def shown(self):
        return self.state() | {
            "id": self.id,
            "thread_id": self.thread.id,
            "received_at": f"{self.received_at:%Y-%m-%dT%H:%M:%SZ}",
            "size": self.size,
            "preview": self.preview,
        }


@dataclass(eq=False)
class Thread:
    id: str
    links: set[tuple[str, str]] = field(default_factory=set)
    former_ids: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Row:
    key: tuple
    message: Message  # of a conversation, the newest in the collection
    shown: dict


class Mailbox:
    def __init__(self, thread_size):
        self.thread_size = thread_size
        self.held = []  # with the mail that is flagged as deleted
        self.destroyed = []  # that can be brought back
        self.all_threads = []
        self.collections = {id: _collection("folder", id.title()) for id in FOLDERS}
        self.collections |= {id: _collection("smart", id.title()) for id in ("all", "starred")}
        self.clock = 0  # counts entries into folders

    @property
    def messages(self):
        return [message for message in self.held if not message.deleted]

    @property
    def threads(self):
        return [thread for thread in self.all_threads if self.members(thread)]

    def add(self, message, new_thread_id):
        """Joins the threads that it links, oldest first, as far as there is room."""
        links = {(message.texts["subject"], id) for id in message.mentions}
        joined, size = [], 1
        for thread in self.all_threads:
            if thread.links & links and size + len(self.held_in(thread)) <= self.thread_size:
                joined.append(thread)
                size += len(self.held_in(thread))
            thread.links -= links
        if not joined:
            assert all(new_thread_id not in (t.id, *t.former_ids) for t in self.all_threads)
            self.all_threads.append(Thread(new_thread_id))
        survivor, *merged = joined or self.all_threads[-1:]
        for thread in merged:
            survivor.links |= thread.links
            survivor.former_ids += [thread.id, *thread.former_ids]
            self.all_threads.remove(thread)
            for member in self.held_in(thread):
                member.thread = survivor
        survivor.links |= links
        message.thread = survivor
        message.entered = self.clock = self.clock + 1
        self.held.append(message)

    def copy(self, original, folder, id, prepared, new_thread_id):
        twin = replace(original, id=id, prepared=prepared, tags=set(original.tags), uid=None)
        if len(self.held_in(original.thread)) >= self.thread_size:
            self.all_threads.append(Thread(new_thread_id))
            twin.thread = self.all_threads[-1]
        self.move(twin, folder)
        twin.entered = self.clock = self.clock + 1
        self.held.append(twin)
        return twin

    def move(self, message, folder):
        """By UID, which keeps every flag."""
        deleted = message.deleted
        self.change(message, {"folder": folder})
        message.deleted = deleted

    def flag(self, message, flags):
        if message.deleted and "deleted" not in flags:
            message.entered = self.clock = self.clock + 1
        for name in (system := ("seen", "starred", "answered", "deleted", "draft")):
            setattr(message, name, name in flags)
        message.tags = flags.intersection(self.of_kind("tag"))
        message.keywords = frozenset(flags - message.tags - set(system))

    def change(self, message, change):
        for flag in ("seen", "starred", "answered"):
            setattr(message, flag, change.get(flag, getattr(message, flag)))
        tags = {*change.get("tags", message.tags), *change.get("add_tags", ())}
        message.tags = tags - set(change.get("remove_tags", ()))
        folder = change.get("folder", message.folder)
        if change.get("restore") and message.folder in HIDDEN:
            folder = message.home if message.home in self.collections else "inbox"
        if folder != message.folder:
            if message.folder not in HIDDEN:
                message.home = message.folder
            message.folder, message.uid, message.deleted = folder, None, False
            message.entered = self.clock = self.clock + 1

    def destroy(self, message):
        self.held.remove(message)
        self.destroyed.append(message)
        if not self.held_in(message.thread):
            self.all_threads.remove(message.thread)

    def undelete(self, message, id, prepared, new_thread_id):
        self.destroyed.remove(message)
        tags = message.tags.intersection(self.collections)
        back = replace(message, id=id, prepared=prepared, tags=tags, uid=None, deleted=False)
        self.add(back, new_thread_id)
        return back

    def delete_collection(self, id):
        for message in self.held:
            self.change(message, {"folder": "trash"} if message.folder == id else {})
            message.tags.discard(id)
        del self.collections[id]

    def may_place(self, id, kind, name, parent_id):
        ancestor = parent_id
        while ancestor and ancestor != id:
            ancestor = self.collections[ancestor]["parent_id"]
        return not ancestor and not any(
            (c["kind"], c["name"].casefold(), c["parent_id"]) == (kind, name.casefold(), parent_id)
            for other, c in self.collections.items()
            if other != id
        )

    def of_kind(self, kind):
        return [id for id, collection in self.collections.items() if collection["kind"] == kind]

    def listed(self, collection):
        return [message for message in self.messages if message.is_in(collection)]

    def held_in(self, thread):
        return [message for message in self.held if message.thread is thread]

    def members(self, thread):
        """Oldest first."""
        found = [message for message in self.held_in(thread) if not message.deleted]
        return sorted(found, key=lambda message: (message.received_at, message.prepared))

    def rows(self, collection, sort, *, mirrored=False):
        """The sort "threads" gives conversations."""
        if sort == "threads":
            rows = filter(None, (self._conversation(t, collection) for t in self.threads))
        else:
            rows = (Row(m.key(sort), m, m.shown()) for m in self.listed(collection))
        return sorted(rows, key=lambda row: row.key, reverse=mirrored)

    def counted(self, id):
        listed = self.listed(id)
        return self.collections[id] | {
            "id": id,
            "total": len(listed),
            "unread": sum(not message.seen for message in listed),
            "threads": len({message.thread for message in listed}),
            "unread_threads": len({message.thread for message in listed if not message.seen}),
            "size": sum(message.size for message in listed),
        }

    def _conversation(self, thread, collection):
        members = self.members(thread)
        here = [message for message in members if message.is_in(collection)]
        if not here:
            return None
        newest = here[-1]
        counted = here if collection in HIDDEN else [m for m in members if m.is_in("all")]
        shown = {
            "id": thread.id,
            "participants": sorted({m.sender_email for m in counted if m.sender_email}),
            "count": len(counted),
            "unread": sum(not m.seen for m in counted),
            "starred": any(m.starred for m in counted),
            "folders": sorted({m.folder for m in counted}),
            "tags": sorted({tag for m in counted for tag in m.tags}),
            "received_at": newest.shown()["received_at"],
            "preview": newest.preview,
        }
        return Row(newest.key("date"), newest, shown)


def _collection(kind, name):
    return {"kind": kind, "name": name, "parent_id": None}

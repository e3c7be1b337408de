"""Random steps, each taken through a random protocol and in the naive mailbox alike."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count

from tests.jmap.protocols import REST_FLAGS, tag_ids
from tests.mail.naive import FOLDERS, Message
from tests.support.api import letter

MARKS = REST_FLAGS | {"$draft": "draft", "deleted": "deleted"}  # to the naive mailbox's names
FLAGS = ["$seen", "$seen", "$flagged", "$flagged", "$answered", "$draft", "$junk", "work", "trip"]
EVERY = ("REST", "IMAP", "JMAP")
STEPS = {  # how often each protocol takes it
    "add": dict.fromkeys(EVERY, 4),
    "flag": dict.fromkeys(EVERY, 2),
    "replace_flags": {"JMAP": 2},
    "move": dict.fromkeys(EVERY, 2),
    "copy": {"IMAP": 2},
    "hide": {"IMAP": 4},
    "unhide": {"IMAP": 3},
    "expunge": {"IMAP": 1},
    "destroy": {"REST": 1, "JMAP": 1},
    "delete_tag": {"REST": 1},
    "create_folder": dict.fromkeys(EVERY, 2),
    "rename_folder": dict.fromkeys(EVERY, 1),
    "delete_folder": {"REST": 1, "IMAP": 1},
    "destroy_folder": {"JMAP": 1},
}
WEIGHTS = {(step, by): weight for step, each in STEPS.items() for by, weight in each.items()}


def flags_of(box, message):
    """As JMAP's keywords, with "deleted"."""
    names = {own: flag for flag, own in (MARKS | tag_ids(box)).items()}
    return {names.get(each, each) for each in message.flags()}


class Walk:
    """Each of the STEPS has a method, which gives something false if it has nothing to act on."""

    def __init__(self, random, person, box, rest, imap, jmap):
        self.random, self.me, self.box = random, person, box
        self.protocols = dict(zip(EVERY, (rest, imap, jmap), strict=True))
        self.numbers, self.met = count(1), Counter()

    async def step(self):
        """One that has never been taken is the likelier."""
        weights = [weight if self.met[each] else 4 * weight for each, weight in WEIGHTS.items()]
        while True:
            [(name, by)] = self.random.choices(list(WEIGHTS), weights)
            if await getattr(self, f"_{name}")(self.protocols[by]):
                self.met[name, by] += 1
                return name, by

    async def _add(self, through):
        random, number = self.random, next(self.numbers)
        subject = random.choice(["ferry", "lunch"])
        earlier = [each for each in self.box.held if each.texts["subject"] == subject]
        parents = random.sample(earlier, min(len(earlier), random.choice([0, 0, 1, 2, 2])))
        own, cited = f"<{number}@example.org>", [min(each.mentions) for each in parents]
        headers = {"Message_ID": own} | ({"References": " ".join(cited)} if cited else {})
        raw = letter(f"Re: {subject}" if cited else subject, body="x" * number, **headers)
        date = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=random.randrange(40))
        folder, seen = self._folder(), random.random() < 0.3
        await through.add(raw, folder, date, seen)
        row, threads = await self._new_in(folder), len(self.box.all_threads)
        texts, mentions = {"subject": subject}, {own, *cited}
        message = Message(
            row["id"], number, date, len(raw), texts, None, "", mentions, folder, seen
        )
        self.box.add(message, row["thread_id"])
        self.met["merge"] += len(self.box.all_threads) < threads
        self.met["full thread"] += bool(cited) and len(self.box.all_threads) > threads
        return True

    async def _flag(self, through):
        flag = self.random.choice([each for each in FLAGS if through.knows(each)])
        if messages := self._some(self.box.messages):
            await self._set(through, messages, flag, flag not in flags_of(self.box, messages[0]))
        return messages

    async def _replace_flags(self, through):
        if messages := self._some(self.box.messages):
            await through.replace_flags(messages, flags := self.random.sample(FLAGS, 2))
            await self._learn_collections()
            for message in messages:
                self._note_flags(message, flags)
        return messages

    async def _hide(self, through):
        if messages := self._some(self.box.messages, most=2):
            await self._set(through, messages, "deleted", True)
        return messages

    async def _unhide(self, through):
        if messages := self._some([each for each in self.box.held if each.deleted]):
            await self._set(through, messages, "deleted", False)
        return messages

    async def _move(self, through):
        folder = self._folder()
        if messages := self._some([each for each in self.box.messages if each.folder != folder]):
            await through.move(messages, folder)
            for message in messages:
                self.box.move(message, folder)
        return messages

    async def _copy(self, through):
        if messages := self._some(self.box.messages, most=1):
            await through.copy(messages[0], folder := self._folder())
            row = await self._new_in(folder)
            self.box.copy(messages[0], folder, row["id"], next(self.numbers), row["thread_id"])
        return messages

    async def _destroy(self, through):
        if messages := self._some(self.box.messages, most=2):
            await through.destroy(messages)
            self._note_destroyed(messages)
        return messages

    async def _expunge(self, through):
        if messages := self._some([each for each in self.box.held if each.deleted]):
            await through.expunge(messages)
            self._note_destroyed(messages)
        return messages

    async def _delete_tag(self, through):
        if used := [tag for tag in self.box.of_kind("tag") if self.box.listed(tag)]:
            await through.delete_tag(tag := self.random.choice(used))
            self.box.delete_collection(tag)
        return used

    async def _create_folder(self, through):
        if has_room := len(self._own_folders()) < 3:
            name, parent = self._place()
            await through.create_folder(name, parent)
            wanted = {"kind": "folder", "name": name, "parent_id": parent}
            assert await self._learn_collections() == [wanted]
        return has_room

    async def _rename_folder(self, through):
        name, parent = self._place()
        movable = [
            it for it in self._own_folders() if self.box.may_place(it, "folder", name, parent)
        ]
        if movable:
            await through.rename_folder(folder := self.random.choice(movable), name, parent)
            self.box.collections[folder] |= {"name": name, "parent_id": parent}
        return movable

    async def _delete_folder(self, through):
        if folder := self._leaf_with_mail():
            await through.delete_folder(folder)
            self.box.delete_collection(folder)
        return folder

    async def _destroy_folder(self, through):
        if folder := self._leaf_with_mail():
            await through.destroy_folder(folder)
            self._note_destroyed([each for each in self.box.held if each.folder == folder])
            self.box.delete_collection(folder)
        return folder

    async def _set(self, through, messages, flag, on):
        await through.flag(messages, flag, on)
        await self._learn_collections()
        for message in messages:
            flags = flags_of(self.box, message)
            self._note_flags(message, flags | {flag} if on else flags - {flag})

    def _note_flags(self, message, flags):
        names = MARKS | tag_ids(self.box)
        self.box.flag(message, {names.get(each, each) for each in flags})

    def _note_destroyed(self, messages):
        for message in messages:
            self.box.destroy(message)

    async def _learn_collections(self):
        """The server gives them their ids, and makes a tag of a new keyword."""
        new = {
            id: {name: each[name] for name in ("kind", "name", "parent_id")}
            for id, each in (await self.me.collections()).items()
            if id not in self.box.collections
        }
        self.box.collections |= new
        return list(new.values())

    async def _new_in(self, folder):
        known = {each.id for each in self.box.held}
        [row] = [row for row in await self.me.walk(in_=folder) if row["id"] not in known]
        return row

    def _some(self, messages, most=3):
        """Of one folder, and of different sizes, by which their new UIDs are told apart."""
        folder = messages and self.random.choice(messages).folder
        there = [*{each.size: each for each in messages if each.folder == folder}.values()]
        return self.random.sample(there, min(len(there), self.random.randint(1, most)))

    def _own_folders(self):
        return [id for id in self.box.of_kind("folder") if id not in FOLDERS]

    def _folder(self):
        return self.random.choice([*["inbox"] * 4, "drafts", "trash", *self._own_folders()])

    def _place(self):
        return f"Folder{next(self.numbers)}", self.random.choice([None, *self._own_folders()])

    def _leaf_with_mail(self):
        parents = {each["parent_id"] for each in self.box.collections.values()}
        leaves = (id for id in self._own_folders() if id not in parents and self.box.listed(id))
        return next(leaves, None)

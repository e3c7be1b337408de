"""The same steps in the words of REST, IMAP and JMAP. Each has only the methods that it can do.

Folders are ids, and messages and `box` are those of `tests.mail.naive`. A flag is a JMAP keyword.
"""

IMAP_FLAGS = {
    "$seen": r"\Seen",
    "$flagged": r"\Flagged",
    "$answered": r"\Answered",
    "$draft": r"\Draft",
    "deleted": r"\Deleted",
}
REST_FLAGS = {"$seen": "seen", "$flagged": "starred", "$answered": "answered"}


def utc(date):
    return f"{date:%Y-%m-%dT%H:%M:%SZ}"


def tag_ids(box):
    """By keyword."""
    return {box.collections[id]["name"].lower(): id for id in box.of_kind("tag")}


def path_of(box, folder, name=None):
    """Of a folder, or of that name in it."""
    if folder is None:
        return name
    own = box.collections[folder]
    path = "INBOX" if folder == "inbox" else path_of(box, own["parent_id"], own["name"])
    return f"{path}/{name}" if name else path


class Rest:
    def __init__(self, person, box):
        self.me, self.box = person, box

    def knows(self, flag):
        return flag in REST_FLAGS or flag in tag_ids(self.box)

    async def add(self, raw, folder, date, seen):
        await self.me.add(raw, folder=folder, received_at=utc(date), seen=seen)

    async def flag(self, messages, flag, on):
        if flag in REST_FLAGS:
            await self._batch(messages, change={REST_FLAGS[flag]: on})
        else:
            field = "add_tags" if on else "remove_tags"
            await self._batch(messages, change={field: [tag_ids(self.box)[flag]]})

    async def move(self, messages, folder):
        await self._batch(messages, change={"folder": folder})

    async def destroy(self, messages):
        await self._batch(messages, destroy=True)

    async def create_folder(self, name, parent):
        await self.me.make("folder", name, parent)

    async def rename_folder(self, folder, name, parent):
        await self.me.patch(f"/v1/collections/{folder}", {"name": name, "parent_id": parent})

    async def delete_folder(self, folder):
        await self.me.delete(f"/v1/collections/{folder}")

    async def delete_tag(self, tag):
        await self.me.delete(f"/v1/collections/{tag}")

    async def _batch(self, messages, **what):
        await self.me.post("/v1/batch", {"ids": [each.id for each in messages], **what})


class Imap:
    def __init__(self, client, box):
        self.client, self.box = client, box

    def knows(self, flag):
        return True

    async def add(self, raw, folder, date, seen):
        options = f'({IMAP_FLAGS["$seen"] * seen}) "{date:%d-%b-%Y %H:%M:%S} +0000"'
        await self.client.append(raw, path_of(self.box, folder), options)

    async def flag(self, messages, flag, on):
        flags = f"{'+' if on else '-'}FLAGS ({IMAP_FLAGS.get(flag, flag.title())})"
        await self._by_uid(messages, "STORE", flags)

    async def move(self, messages, folder):
        await self._by_uid(messages, "MOVE", path_of(self.box, folder))

    async def copy(self, message, folder):
        await self._by_uid([message], "COPY", path_of(self.box, folder))

    async def expunge(self, messages):
        await self._by_uid(messages, "EXPUNGE")

    async def create_folder(self, name, parent):
        await self.client.ok(f"CREATE {path_of(self.box, parent, name)}")

    async def rename_folder(self, folder, name, parent):
        old, new = path_of(self.box, folder), path_of(self.box, parent, name)
        await self.client.ok(f"RENAME {old} {new}")

    async def delete_folder(self, folder):
        await self.client.ok(f"DELETE {path_of(self.box, folder)}")

    async def _by_uid(self, messages, command, *arguments):
        """They are all in one folder."""
        uids = ",".join(str(each.uid) for each in messages)
        await self.client.ok(f"SELECT {path_of(self.box, messages[0].folder)}")
        await self.client.ok(" ".join(["UID", command, uids, *arguments]))
        await self.client.ok("UNSELECT")


class JmapSteps:
    def __init__(self, jmap):
        self.jmap = jmap
        self.email_ids = {}  # by the id that REST gives

    def knows(self, flag):
        return True

    async def add(self, raw, folder, date, seen):
        email = {
            "blobId": await self.jmap.upload(raw),
            "mailboxIds": {folder: True},
            "keywords": {"$seen": True} if seen else {},
            "receivedAt": utc(date),
        }
        await self._write("Email/import", emails={"new": email})

    async def flag(self, messages, flag, on):
        await self._patch(messages, {f"keywords/{flag}": on or None})

    async def replace_flags(self, messages, flags):
        await self._patch(messages, {"keywords": dict.fromkeys(flags, True)})

    async def move(self, messages, folder):
        await self._patch(messages, {"mailboxIds": {folder: True}})

    async def destroy(self, messages):
        await self._write("Email/set", destroy=[self.email_ids[each.id] for each in messages])

    async def create_folder(self, name, parent):
        await self._write("Mailbox/set", create={"new": {"name": name, "parentId": parent}})

    async def rename_folder(self, folder, name, parent):
        await self._write("Mailbox/set", update={folder: {"name": name, "parentId": parent}})

    async def destroy_folder(self, folder):
        await self._write("Mailbox/set", destroy=[folder], onDestroyRemoveEmails=True)

    async def _patch(self, messages, patch):
        await self._write("Email/set", update={self.email_ids[it.id]: patch for it in messages})

    async def _write(self, method, **arguments):
        response = await self.jmap.call(method, **arguments)
        assert not any(map(response.get, ("notCreated", "notUpdated", "notDestroyed"))), response

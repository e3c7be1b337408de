"""A mail server as a source, and what mail apps see of an account."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pyroaring import BitMap

from mailstore.errors import Unavailable
from mailstore.service import folders
from mailstore.service.by_uid import folder_reads
from mailstore.transfer.found import Collections, Listed, Listing, Marks, Numbering, Skipped
from tests.transfer.accounts import summaries
from tests.transfer.mailboxes import mail


@dataclass
class Folder:
    uid_validity: int
    uid_next: int = 1
    messages: dict = field(default_factory=dict)  # subject and marks, by UID
    fault: str = ""


@dataclass
class Server:
    """It notes in `log` the subject of each message that is fetched."""

    log: Path
    folders: dict = field(default_factory=dict)
    highest_modseq: int = 0

    def add(self, name, *subjects, **marks):
        folder = self.folders.setdefault(name, Folder(1_500_000_000 + len(self.folders)))
        for subject in subjects:
            folder.messages[folder.uid_next] = (subject, Marks(**marks))
            folder.uid_next += 1

    def mark(self, name, uid, **marks):
        subject, old = self.folders[name].messages[uid]
        self.folders[name].messages[uid] = (subject, replace(old, **marks))

    def remove(self, name, uid):
        return self.folders[name].messages.pop(uid)[0]

    def move(self, name, uid, to):
        self.add(to, self.remove(name, uid))

    def rename(self, name, to):
        self.folders[to] = self.folders.pop(name)

    def fetched(self):
        """Since the last call."""
        subjects = self.log.read_text().split() if self.log.exists() else []
        self.log.unlink(missing_ok=True)
        return subjects

    def uids(self, name):
        folder = self.folders[name]
        subjects = {uid: subject for uid, (subject, _) in folder.messages.items()}
        return folder.uid_validity, folder.uid_next, subjects

    def __call__(self):
        for name, folder in self.folders.items():
            if folder.fault == "refused":
                yield Skipped(name, "cannot be opened")
                continue
            if folder.fault == "cut off":
                raise Unavailable("The connection was lost.")
            path = tuple(name.split("/"))
            numbering = Numbering(path, folder.uid_validity, folder.uid_next, self.highest_modseq)
            listed = [Listed(u, replace(m, folder=path)) for u, (_, m) in folder.messages.items()]
            yield Collections((path,))
            yield Listing(numbering, listed, partial(self._fetch, folder))

    def _fetch(self, folder, uids):
        for uid in uids:
            subject = folder.messages[uid][0]
            with self.log.open("a") as log:
                print(subject, file=log)
            yield uid, mail(subject).replace(b"\n", b"\r\n")


async def opened(site, person, name):
    access = await site.access_of(person)
    folder = (await folders.tree(access)).find(tuple(name.split("/")))
    return await folder_reads.open_folder(access, folder.number)


async def uids(site, person, name):
    """A folder's UIDVALIDITY, its next UID, and subjects by UID: None if flagged as deleted."""
    access, found = await site.access_of(person), await opened(site, person, name)
    subjects = {item["id"]: item["subject"] for item in await summaries(person)}
    entries = await folder_reads.entries(access, found.folder.number, BitMap(found.uids))
    by_uid = {entry.uid: subjects.get(access.ids.message(entry.number)) for entry in entries}
    return found.uid_validity, found.folder.uid_next, by_uid

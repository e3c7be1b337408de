"""Mail on disk, in the shapes that these tests need."""

import io
import mailbox
import tarfile
import zipfile
from pathlib import Path

from mailstore.transfer.finding.sources import find
from mailstore.transfer.found import Collections, Found, Notice, Skipped

CASES = Path(__file__).parent.parent / "mail-cases"
ENVELOPE = b"From mara@example.org Mon Mar  4 09:00:00 2024\n"


def mail(subject, *headers, body="Hello.\n"):
    lines = [*headers, "From: mara@example.org", f"Subject: {subject}", "", body]
    return "\n".join(lines).encode()


def mbox(*messages):
    return b"".join(ENVELOPE + message + b"\n" for message in messages)


def tags(*names):
    return tuple((name,) for name in names)


def tree(top, files):
    """Writes files by relative path; a path that ends in a slash is a directory."""
    for name, content in files.items():
        path = top / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            path.mkdir(exist_ok=True)
        else:
            path.write_bytes(content)
    return top


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.type = tarfile.DIRTYPE if name.endswith("/") else tarfile.REGTYPE
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


class Read:
    """What is found under a path."""

    def __init__(self, path):
        items = list(find([path]))
        self.found = [item for item in items if isinstance(item, Found)]
        self.raws = [found.raw for found in self.found]
        self.skipped = [
            f"{item.name} {item.reason}".removeprefix(f"{path.parent}/")
            for item in items
            if isinstance(item, Skipped)
        ]
        self.notices = [item.text for item in items if isinstance(item, Notice)]
        named = [item for item in items if isinstance(item, Collections)]
        self.folders = {folder for item in named for folder in item.folders}
        self.tags = {tag for item in named for tag in item.tags}

    @property
    def marks(self):
        """By subject."""
        return {
            found.raw.partition(b"Subject: ")[2].splitlines()[0].decode(): found.marks
            for found in self.found
        }

    @property
    def places(self):
        return {subject: "|".join(marks.folder) for subject, marks in self.marks.items()}


def read_file(directory, name, content):
    return Read(tree(directory, {name: content}) / name)


def counted_by_python(top, format):
    if format == "maildir":
        box = mailbox.Maildir(top, create=False)
        return len(box) + sum(len(box.get_folder(name)) for name in box.list_folders())
    count = 0
    for path in top.rglob("*.mbox"):
        box = mailbox.mbox(path, create=False)
        count += len(box)
        box.close()
    return count

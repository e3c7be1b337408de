"""Outlook's `.pst` and `.ost`, which the program `readpst` unpacks into a temporary directory.

It is asked for a file per message. Its other layouts can mistake a line for the start of a message,
and follow a folder named `..` out of the directory.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.transfer.disk.files import File
from mailstore.transfer.disk.streams import Stream, Unreadable, blaming
from mailstore.transfer.formats import readpst
from mailstore.transfer.found import TOO_LARGE, Found, Marks, NamePath, Notice, Skipped

MAGIC = b"!BDN"

_MISSING = (
    "is an Outlook file, and reading it takes the program `readpst`; install the package "
    "pst-utils (Debian, Ubuntu) or libpst (Fedora, Homebrew) and run this again"
)
# Mail only, a file for each, with Deleted Items, in UTF-8, in one process.
_OPTIONS = ("-te", "-e", "-D", "-8", "-j0")
# Its input closes however the import ends. It then stops `readpst`, which is in its process group.
_CLEANER = 'trap "" HUP INT TERM; echo; read -r _; kill 0; rm -rf -- "$0" || rm -rf -- "$0"'

_BOUNDARY = re.compile(rb'\n\tboundary="--boundary-LibPST-iamunique-(\d+)_-_-"\n')
_INVITATION = re.compile(rb'(\nContent-Disposition: attachment; filename=")i\d+(\.ics"\n)')
_READ = b"\nStatus: RO\n"


@dataclass(frozen=True, slots=True)
class Unpacked:
    folders: dict[Path, NamePath]  # the directories that hold mail, and Outlook's names for them
    remarks: list[Notice | Skipped]


@contextmanager
def unpacked(file: File, stream: Stream) -> Iterator[Unpacked]:
    program = shutil.which("readpst")
    if program is None:
        raise Unreadable(stream.name, _MISSING)
    with blaming(stream.name), _private_directory() as (top, group):
        header = stream.peek(512)
        source = Path(file.path).absolute() if file.path else _copied(stream, top / "copy.pst")
        (out := top / "mail").mkdir()
        done = subprocess.run(
            [program, *_OPTIONS, "-o", out, source],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"TZ": "UTC"},
            process_group=group,
            umask=0o077,
            check=False,
        )
        log = done.stdout.decode(errors="surrogateescape")
        remarks: list[Notice | Skipped] = []
        if source.stat().st_size < _declared_size(header):
            remarks.append(Skipped(stream.name, "is truncated"))
        elif not shutil.disk_usage(top).free:  # readpst does not notice that a write failed
            raise Unreadable(
                stream.name, f"does not fit in {top.parent}; set TMPDIR to a larger disk"
            )
        elif done.returncode:
            last = log.strip().rpartition("\n")[2]
            remarks.append(Skipped(stream.name, f"is damaged; `readpst` stopped at {last!r}"))
        elif others := sum(map(int, re.findall(r"(?m) (\d+) items skipped\.$", log))):
            what = "contacts, appointments and whatever else `readpst` does not read as mail"
            remarks.append(Notice(f"Left out of {stream.name}: {what} ({others} in all)."))
        yield Unpacked(_folders(out, log), remarks)


def messages(directory: Path, folder: NamePath, name: str, time: int) -> Iterator[Found | Skipped]:
    """The mail in one directory of the unpacked file `name`, in Outlook's order."""
    for path in sorted(_mail_in(directory), key=lambda path: int(path.stem)):
        called = f'message {path.stem} of "{directory.name}" in {name}'
        if path.stat().st_size > MAX_MESSAGE_BYTES:
            yield Skipped(called, TOO_LARGE)
            continue
        raw = b"\n" + _repeatable(path.read_bytes())
        if not raw.endswith(b"_-_---\n\n"):
            yield Skipped(called, "was cut short by `readpst`")
            continue
        # The flag is kept out of the bytes, so that a message is the same once it has been read.
        at = raw.rfind(_READ, 0, raw.find(b"\n\n") + 1)
        raw = raw[1:] if at < 0 else raw[1 : at + 1] + raw[at + len(_READ) :]
        yield Found(raw, Marks(folder, seen=at >= 0), file_time=time)


def _repeatable(raw: bytes) -> bytes:
    """`readpst` draws boundaries and file names at random, but a second run must add nothing."""
    numbers = {drawn: n for n, drawn in enumerate(_BOUNDARY.findall(raw), 1)}

    def renumber(match: re.Match[bytes]) -> bytes:
        return b"%d" % numbers[match[0]] if match[0] in numbers else match[0]

    raw = re.sub(rb"(?<=-LibPST-iamunique-)\d+", renumber, raw)
    return _INVITATION.sub(rb"\1invite\2", raw)


def _mail_in(directory: Path) -> Iterator[Path]:
    return (path for path in directory.glob("*.eml") if path.is_file())


def _folders(out: Path, log: str) -> dict[Path, NamePath]:
    """The first directory is named after the file. The log has names as Outlook spells them."""
    spelt = sorted(re.findall(r'(?m)^Processing Folder "(.*)"$', log))
    true = {re.sub(r"[/\\:]", "_", name): name for name in spelt}
    true |= {name: name for name in spelt}
    folders = {}
    for directory in sorted(Path(path) for path, _, _ in os.walk(out)):
        if any(_mail_in(directory)):
            parts = directory.relative_to(out).parts[1:]
            names = (os.fsencode(part).decode(errors="surrogateescape") for part in parts)
            folders[directory] = readpst.below_root(tuple(true.get(name, name) for name in names))
    return folders


def _declared_size(header: bytes) -> int:
    """`ibFileEof`, whose place depends on the version ([MS-PST] section 2.2.2.6)."""
    is_ansi = int.from_bytes(header[10:12], "little") < 21
    return int.from_bytes(header[168:172] if is_ansi else header[184:192], "little")


def _copied(stream: Stream, path: Path) -> Path:
    """`readpst` seeks, which it cannot do in an archive."""
    with path.open("xb") as copy:
        copy.writelines(iter(stream.read, b""))
    return path


@contextmanager
def _private_directory() -> Iterator[tuple[Path, int]]:
    """A directory and a process group, which go when this process does, even if it is killed."""
    with (
        tempfile.TemporaryDirectory(prefix="mailstore-") as top,
        subprocess.Popen(
            ["/bin/sh", "-c", _CLEANER, top],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            process_group=0,
        ) as cleaner,
    ):
        assert cleaner.stdout
        cleaner.stdout.readline()  # it is ready
        yield Path(top), cleaner.pid

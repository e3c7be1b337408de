"""A Dovecot user's Sieve scripts on disk: `sieve/NAME.sieve`, and `.dovecot.sieve`.

The second is a link to the active script, or is that script itself. A user may have made these
files, and an import may run as root, so nothing outside the user's home is read.
"""

import os
import re
import stat
from pathlib import Path

from mailstore.sieve import MAX_SCRIPT_BYTES
from mailstore.transfer.found import FoundScripts, Skipped

_DIRECTORY, _ACTIVE, _SUFFIX = "sieve", ".dovecot.sieve", ".sieve"
_UNNAMED = "dovecot.orig"  # as Dovecot calls an active script that is no link
_INSIDE_A_HOME = ("Maildir", ".maildir", "maildir", "mail")
_OWN_FILES = re.compile(
    r"\.dovecot\.(sieve(\.log(\.0)?)?|svbin|lda-dupes)|sieve/[^/]+\.(sieve|svbin|log)"
)


def is_own_file(root: Path, path: str) -> bool:
    """Whether it is a script that `read` finds, or something that Dovecot keeps beside those."""
    return bool(_OWN_FILES.fullmatch(path.removeprefix(f"{root}{os.sep}")))


def read(root: Path) -> FoundScripts | None:
    """`root` is a home, or the Maildir in one. None if it is no directory."""
    if not root.is_dir():
        return None
    root = root.absolute()
    homes = [root, root.parent] if root.name in _INSIDE_A_HOME else [root]
    return next(filter(lambda f: f.sources or f.skipped, map(_in_home, homes)), FoundScripts())


def _in_home(home: Path) -> FoundScripts:
    files, skipped, active = dict[str, Path](), list[Skipped](), None
    try:
        listed = sorted((home / _DIRECTORY).iterdir()) if (home / _DIRECTORY).is_dir() else []
        files = {path.stem: path for path in listed if path.suffix == _SUFFIX}
        if os.path.lexists(link := home / _ACTIVE):
            # By its last name alone, since the link may be absolute and the home a copy.
            target = link.readlink().name.removesuffix(_SUFFIX) if link.is_symlink() else None
            active = target if target in files else _UNNAMED
            if target not in files:
                files[_UNNAMED] = link
    except OSError as error:
        skipped.append(Skipped(str(error.filename), f"cannot be read: {error.strerror}"))
    sources = {}
    for name, path in files.items():
        if isinstance(source := _source(path, home), Skipped):
            skipped.append(source)
        else:
            sources[name] = source
    return FoundScripts(sources, active, tuple(skipped))


def _source(path: Path, home: Path) -> bytes | Skipped:
    try:
        if not (real := Path(os.path.realpath(path))).is_relative_to(os.path.realpath(home)):
            return Skipped(str(path), "is a link to a file outside its owner's home")
        with os.fdopen(os.open(real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                return Skipped(str(path), "is not a regular file")
            return file.read(MAX_SCRIPT_BYTES + 1)
    except OSError as error:
        return Skipped(str(path), f"cannot be read: {error.strerror}")

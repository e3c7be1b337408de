"""The `mailstore` command of this checkout or of a commit. Both use the installed libraries."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

Program = tuple[str, ...]

LAST_RELEASE = "f4e76aa"

_CHECKOUT = Path(__file__).parents[2]
_MODULE = ("-m", "mailstore")


def of_checkout() -> Program:
    return _program(_CHECKOUT)


@contextmanager
def of_commit(commit: str) -> Iterator[Program]:
    command = ["git", "archive", "--end-of-options", commit]
    archive = subprocess.run(command, cwd=_CHECKOUT, capture_output=True, check=False)
    if archive.returncode:
        raise SystemExit(f"git cannot unpack {commit}: {archive.stderr.decode().strip()}")
    with tempfile.TemporaryDirectory() as tree:
        subprocess.run(["tar", "-x", "-C", tree], input=archive.stdout, check=True)
        yield _program(Path(tree))


def python_of(program: Program) -> Program:
    """The interpreter, with that version's packages."""
    return program[: -len(_MODULE)]


def _program(tree: Path) -> Program:
    # Without -P, Python would import the package of the working directory first.
    python = (f"PYTHONPATH={tree}", sys.executable, "-P")
    return ("env", "-u", "PYTHONDONTWRITEBYTECODE", *python, *_MODULE)

#!/usr/bin/env python3
"""Runs this checkout in an environment of its own, which it makes in .venv.

python3 dev.py demo [serve's options]    the service on the embedded store, with demo mail
python3 dev.py test [pytest's options]   every test, on a real Cassandra node too
python3 dev.py quick [pytest's options]  the fast tests of the core, or of the folders named
python3 dev.py lint                      ruff, mypy and import-linter
"""

import hashlib
import os
import socket
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
BIN = ROOT / ".venv" / "bin"

# Many tests mostly wait, for a lease to end or a process to start, so even two cores take three.
# Files keep their order, or those with a few long tests would come last and leave a core idle.
PYTEST = ("python", "-m", "pytest", "--numprocesses=3", "--dist=loadfile", "--no-loadscope-reorder")
CORE = "accounts cache engines jmap mail mime pop schema search service sieve smtp tasks"
CORE_PATHS = " ".join(f"tests/{name}" for name in (*CORE.split(), "test_manual.py"))
COMMANDS = {
    "demo": [["mailstore", "serve", "--demo", "--store", ".cache/demo"]],
    "test": [[*PYTEST]],
    "quick": [[*PYTEST, "-o", f"testpaths={CORE_PATHS}", "-m", "not cassandra and not slow"]],
    "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
}

DEMO_PORTS = {"imap": 1143, "submission": 1587, "pop3": 1110, "managesieve": 14190}


def install(target: str) -> None:
    """Does nothing if `target` is installed from the project files as they are now."""
    pins = ROOT / "constraints.txt"
    wanted = target.encode() + (ROOT / "pyproject.toml").read_bytes() + pins.read_bytes()
    installed = BIN.parent / f"installed-{hashlib.sha256(wanted).hexdigest()[:16]}"
    if not installed.exists():
        print("Installing into .venv", file=sys.stderr)
        if not (BIN / "pip").exists():
            venv.create(BIN.parent, with_pip=True)
        run(["python", "-m", "pip", "install", "--quiet", "-c", pins.name, "-e", target])
        installed.touch()


def run(command: list[str]) -> None:
    if status := subprocess.call([BIN / command[0], *command[1:]]):
        sys.exit(status)


def demo_listeners() -> list[str]:
    """On loopback. A port that is taken, as by another demo, gives way to any free one."""
    options = ["--public-host", "127.0.0.1"]
    for name, usual in DEMO_PORTS.items():
        try:
            probe = socket.create_server(("127.0.0.1", usual))
        except OSError:
            probe = socket.create_server(("127.0.0.1", 0))
        with probe:
            options += [f"--{name}", f"127.0.0.1:{probe.getsockname()[1]}"]
    return options


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("mailstore needs Python 3.11 or later.")
    name, *options = sys.argv[1:] or [""]
    if name not in COMMANDS:
        sys.exit(__doc__)
    os.chdir(ROOT)
    # The tests start hundreds of processes, and each would compile mailstore anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    install("." if name == "demo" else ".[dev]")
    *earlier, (program, *arguments) = COMMANDS[name]
    if name == "demo":
        arguments += demo_listeners()
    for command in earlier:
        run(command)
    os.execv(BIN / program, [str(BIN / program), *arguments, *options])


if __name__ == "__main__":
    main()

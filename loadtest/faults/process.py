"""A program that can be killed, frozen and started again."""

import os
import re
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

PATIENCE = 240  # seconds; only a run that is about to fail waits this long
_NO_STORE = re.compile(rb"mailstore: Cassandra at \S+ is unavailable")


def give_way(thread: int) -> None:
    """To any program that is starting, which on few cores would take most of a seed's time."""
    with suppress(ProcessLookupError):
        os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, os.getpid()) + 10)


@dataclass
class Process:
    command: Sequence[str]
    environment: Mapping[str, str]
    log: Path
    address: tuple[str, int]  # it is ready once it listens here
    directory: Path | None = None
    _child: subprocess.Popen[bytes] = field(init=False)

    @property
    def pid(self) -> int:
        return self._child.pid

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._child = subprocess.Popen(
                self.command, env=self.environment, cwd=self.directory, stdout=log, stderr=log
            )

    def signal(self, number: int) -> None:
        self._require_running()
        self._child.send_signal(number)

    def await_ready(self) -> None:
        def is_ready() -> bool:
            if self._child.poll() is not None and self._found_no_store():
                self.start()  # as systemd and Compose do
            self._require_running()
            with socket.socket() as probe:
                return probe.connect_ex(self.address) == 0

        self._await(is_ready, "get ready")
        for thread in psutil.Process(self.pid).threads():
            give_way(thread.id)

    def await_end(self) -> None:
        self._await(lambda: self._child.poll() is not None, "end")

    def await_frozen(self) -> None:
        process = psutil.Process(self.pid)
        self._await(lambda: process.status() == psutil.STATUS_STOPPED, "freeze")

    def _found_no_store(self) -> bool:
        """A server does not start while its nodes are away."""
        return _NO_STORE.match(self.log.read_bytes().splitlines()[-1]) is not None

    def _require_running(self) -> None:
        if self._child.poll() is not None:
            raise SystemExit(f"{self.log.stem} ended by itself: see {self.log}")

    def _await(self, condition: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                raise SystemExit(f"{self.log.stem} did not {what}: see {self.log}")
            time.sleep(0.2)

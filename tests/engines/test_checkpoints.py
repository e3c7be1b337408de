"""SQLite's "WAL-reset bug" needs a write that begins during another connection's checkpoint."""

import fcntl
import os
import signal
import sqlite3
import struct
import subprocess
import sys
from contextlib import closing

import pytest

from mailstore.engines.connect import open_engine
from mailstore.engines.port import Level, Put
from mailstore.engines.sqlite.database import FILE_NAME
from mailstore.schema.tables.mail import MESSAGES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it knows Linux's struct flock")

CHECKPOINT_LOCK = 121  # a byte of the -shm file: sqlite.org/walformat.html, "WAL Locks"
FLOCK = struct.Struct("hhqqi4x")

WRITE_FOR_EVER = """
import asyncio, itertools, sys
from mailstore.engines.connect import open_engine
from mailstore.engines.port import Level, Put
from mailstore.schema.tables.mail import MESSAGES

async def main():
    engine = await open_engine(sys.argv[1])
    for n in itertools.count():
        put = Put(MESSAGES, [(n % 16, 0, bytes([n % 251]) * 2**21)])
        await engine.write("pack", [put], level=Level.QUORUM)
        if n == 0:
            print(flush=True)

asyncio.run(main())
"""


def is_checkpointing(index):
    asked = FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, CHECKPOINT_LOCK, 1, 0)
    return FLOCK.unpack(fcntl.fcntl(index, fcntl.F_GETLK, asked))[0] != fcntl.F_UNLCK


def freeze_in_a_checkpoint(process, index):
    while process.poll() is None:
        if is_checkpointing(index):
            process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED)
            if is_checkpointing(index):
                return
            process.send_signal(signal.SIGCONT)
    pytest.fail("the writer ended")


def test_no_connection_can_write_during_a_checkpoint(tmp_path):
    command = [sys.executable, "-c", WRITE_FOR_EVER, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            with (
                (tmp_path / f"{FILE_NAME}-shm").open("r+b") as index,
                closing(sqlite3.connect(tmp_path / FILE_NAME, timeout=0)) as other,
            ):
                freeze_in_a_checkpoint(process, index)
                with pytest.raises(sqlite3.OperationalError, match="locked"):
                    other.execute("BEGIN IMMEDIATE")
        finally:
            process.kill()


async def test_log_does_not_grow_without_end(tmp_path):
    engine = await open_engine(str(tmp_path))
    for n in range(48):
        put = Put(MESSAGES, [(0, 0, bytes([n]) * 2**21)])
        await engine.write("pack", [put], level=Level.QUORUM)
    assert (tmp_path / f"{FILE_NAME}-wal").stat().st_size < 40 * 2**20
    await engine.close()

"""Child processes for libraries that read strangers' files, and so may crash, hang or swell."""

import asyncio
import os
import resource
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from typing import BinaryIO

# The server's other variables hold its secrets.
_INHERITED = ("LD_LIBRARY_PATH", "PYTHONHOME")


async def start(module: str, *arguments: object) -> Process:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    environment["OPENBLAS_NUM_THREADS"] = "1"  # each of numpy's threads counts against the memory
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", module, *map(str, arguments)),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        env=environment,
        start_new_session=True,  # out of the reach of Ctrl-C
    )


async def end(child: Process) -> None:
    with suppress(ProcessLookupError):
        child.kill()
    assert child.stdin
    assert child.stdout
    child.stdin.close()
    await child.stdout.read()  # its end closes that pipe
    await child.wait()


def confine(memory_bytes: int) -> BinaryIO:
    """What a child does first. It gives the file to which the child writes its answers."""
    os.nice(10)
    # When a whole service is told to stop, this must not die first and have its file blamed.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit, or a lower one is set already
        resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing which a library prints is taken for an answer
    return answers

"""The command, and servers in processes of their own."""

import asyncio
import os
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from random import SystemRandom

import httpx

COMMAND = [sys.executable, "-m", "mailstore"]
PATIENCE = 120  # seconds; only a test that is about to fail waits this long
_PORTS = cycle(SystemRandom().sample(range(10_000, 20_000), 10_000))


def environment(extra=None):
    """This process's, less any settings of the developer's own."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("MAILSTORE_")}
    return kept | (extra or {})


def mailstore(*args, input="", env=None, check=True):
    """Runs the command to its end, and gives the `CompletedProcess`, with text."""
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        input=input,
        env=environment(env),
        capture_output=True,
        text=True,
        check=False,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def free_port():
    """Below the ports that the kernel hands out, or a connection could take it before its user."""
    while True:
        port = next(_PORTS)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


async def eventually(condition, seconds=PATIENCE):
    """Waits until the async `condition` gives something true, and gives that."""
    deadline, pause = time.monotonic() + seconds, 0.01
    while not (value := await condition()):
        assert time.monotonic() < deadline, f"{condition} never held"
        await asyncio.sleep(pause := min(pause * 1.5, 0.25))
    return value


@dataclass
class Server:
    url: str
    port: int
    process: subprocess.Popen

    def kill(self):
        """SIGKILL, to its workers too."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        nobody = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading the usual authorities is slow
        return httpx.AsyncClient(
            base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False, verify=nobody
        )


@asynccontextmanager
async def serving(store_url, *flags, env=None, port=None, stdout=subprocess.DEVNULL):
    """`mailstore serve`, once it is ready."""
    port = port or free_port()
    if "://" not in store_url:  # the server makes a store in an empty directory
        await asyncio.to_thread(Path(store_url).mkdir, 0o700, parents=True, exist_ok=True)
    process = subprocess.Popen(  # noqa: ASYNC220
        [*COMMAND, "serve", "--port", str(port), *map(str, flags)],
        env=environment({"MAILSTORE_STORE": store_url, **(env or {})}),
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        start_new_session=True,
    )
    server = Server(f"http://127.0.0.1:{port}", port, process)
    try:
        async with server.client() as client:

            async def is_ready():
                assert process.poll() is None, "the server ended"
                with suppress(httpx.TransportError):
                    return (await client.get("/readyz")).is_success

            await eventually(is_ready)
        yield server
        process.terminate()
        await asyncio.to_thread(process.wait, PATIENCE)
    finally:
        server.kill()

"""Connections that stall, and more connections than the server has descriptors for."""

import re
import shlex
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from loadtest.harness import rig
from loadtest.scenarios.bounds import Finding

_PATIENCE = 180  # seconds
_DESCRIPTORS = 128


def measure(beside: str) -> Iterator[Finding]:
    with rig.scratch_store(beside) as store:
        yield _stalls(store, rig.account(store, "stalling").token)
        yield _descriptors(store)


def _stalls(store: str, token: str) -> Finding:
    head = f"POST /v1/uploads HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n"
    upload = f"{head}Content-Length: 1000000\r\n\r\nabc"
    load = "24 uploads that stall after three bytes, a stalled header and a silent connection"
    bound = "all end, and the account is served"
    with rig.serving(store) as server, ExitStack() as stack:
        began, stalled = time.monotonic(), []
        for sent in (*[upload] * 24, head, ""):
            stalled.append(connection := stack.enter_context(_connect(server)))
            connection.sendall(sent.encode())
        if not all(_is_closed_by(connection, began + _PATIENCE) for connection in stalled):
            return Finding(load, f"still open after {_PATIENCE} s", bound, False)
        seconds = time.monotonic() - began
        with server.client(token) as client:
            client.send("POST", "/v1/uploads", b"abc", "text/plain")
    return Finding(load, f"all ended within {seconds:.0f} s", bound, True)


def _descriptors(store: str) -> Finding:
    with tempfile.TemporaryDirectory() as directory:
        log = Path(directory, "log")
        script = f'ulimit -n {_DESCRIPTORS} && exec "$@" 2>{shlex.quote(str(log))}'
        with (
            rig.serving(store, program=("sh", "-c", script, "sh", *rig.COMMAND)) as server,
            ExitStack() as stack,
        ):
            for _ in range(2 * _DESCRIPTORS):
                with suppress(ConnectionError):
                    stack.enter_context(_connect(server))
            time.sleep(5)
        is_logged = bool(re.search("descriptors|open files", log.read_text()))
    load = f"{2 * _DESCRIPTORS} connections to a server with {_DESCRIPTORS} descriptors"
    return Finding(load, "logged" if is_logged else "not logged", "logged", is_logged)


def _connect(server: rig.Server) -> socket.socket:
    return socket.create_connection(("127.0.0.1", server.port))


def _is_closed_by(connection: socket.socket, deadline: float) -> bool:
    try:
        while True:
            connection.settimeout(max(deadline - time.monotonic(), 0.1))
            if not connection.recv(4096):
                return True
    except ConnectionResetError:
        return True
    except TimeoutError:
        return False

"""The memory of one worker while many large messages go in and out."""

import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice

import httpx

from loadtest.harness import lmtp, rig
from loadtest.harness.usage import peak_memory
from loadtest.scenarios.bounds import Finding

_SIZE = 30_000_000
_BOUND_MB = 500
_STALL_SECONDS = 15
_TRIES = 5


def measure(beside: str) -> Iterator[Finding]:
    """A new server takes each load, since a process keeps memory that it has once used."""
    raw, port = lmtp.with_attachment(_SIZE), rig.free_port()
    with rig.scratch_store(beside) as store:
        account = rig.account(store, "large")
        deliver = partial(lmtp.deliver_large, port, account.address, raw)
        loads: dict[str, Callable[[rig.Server], object]] = {
            "20 LMTP deliveries of 30 MB at once": lambda _: _at_once([deliver] * 20),
            "24 uploads of 30 MB at once": partial(_uploads, account.token, raw, 24),
            "24 downloads at once": partial(_downloads, account.token, 24),
            "94 stalled downloads": partial(_stalled_downloads, account.token, 94),
        }
        for name, load in loads.items():
            with rig.serving(store, "--lmtp", f"127.0.0.1:{port}") as server:
                peak = peak_memory(server.process.pid, partial(load, server)) / 1e6
            yield Finding(name, f"{peak:,.0f} MB", f"under {_BOUND_MB} MB", peak < _BOUND_MB)


def _at_once(actions: list[Callable[[], object]]) -> None:
    with ThreadPoolExecutor(len(actions)) as pool:
        for each in [pool.submit(action) for action in actions]:
            each.result()


def _uploads(token: str, content: bytes, count: int, server: rig.Server) -> None:
    with _http(server, token) as http:
        _at_once([partial(_exchange, http, "POST", "/v1/uploads", content)] * count)


def _downloads(token: str, count: int, server: rig.Server) -> None:
    with _http(server, token) as http:
        _at_once([partial(_exchange, http, "GET", path) for path in _paths(server, token, count)])


def _stalled_downloads(token: str, count: int, server: rig.Server) -> None:
    with ExitStack() as stack:
        for path in _paths(server, token, count):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            head = f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n"
            connection.sendall(f"{head}\r\n".encode())
        time.sleep(_STALL_SECONDS)


def _paths(server: rig.Server, token: str, count: int) -> list[str]:
    """Whole messages and their attachments, by turns."""
    with server.client(token) as client:
        messages = [f"/v1/messages/{item['id']}" for item in client.get("/v1/messages")["items"]]
        file = client.get(messages[0])["attachments"][0]["id"]  # all are alike
    paths = [f"{each}/{part}" for each in messages for part in ("raw", f"attachments/{file}")]
    return list(islice(cycle(paths), count))


def _http(server: rig.Server, token: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=server.url, headers=headers, timeout=600, trust_env=False)


def _exchange(http: httpx.Client, method: str, path: str, content: bytes | None = None) -> None:
    """It must succeed in the end: a server that refused the load would need no memory for it."""
    for _ in range(_TRIES):
        with http.stream(method, path, content=content) as response:
            for _piece in response.iter_raw():
                pass
        if response.status_code != 503:
            break
        time.sleep(1)
    response.raise_for_status()

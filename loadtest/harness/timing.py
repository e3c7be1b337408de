"""Timing requests, and printing what was found."""

import socket
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, Self, TypeVar
from urllib.parse import urlencode

import orjson

K = TypeVar("K")


class Client:
    """One open HTTP connection. A library's client would cost as much as the page that it times."""

    def __init__(self, port: int, token: str, scheme: str = "Bearer") -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._file = self._socket.makefile("rb")
        self._headers = f"Host: 127.0.0.1\r\nAuthorization: {scheme} {token}\r\n"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        self._socket.close()

    def send(
        self, method: str, target: str, body: bytes = b"", kind: str = "application/json"
    ) -> bytes:
        """The body of a successful answer."""
        described = f"Content-Type: {kind}\r\nContent-Length: {len(body)}\r\n" if body else ""
        head = f"{method} {target} HTTP/1.1\r\n{self._headers}{described}\r\n"
        self._socket.sendall(head.encode() + body)
        status, length = self._file.readline(), 0
        while (line := self._file.readline()).strip():
            if line.lower().startswith(b"content-length:"):
                length = int(line[15:])
        content = self._file.read(length)
        if not status.startswith(b"HTTP/1.1 2"):
            raise ConnectionError(f"{method} {target}: {status!r} {content[:300]!r}")
        return content

    def get(self, path: str, **params: Any) -> Any:
        return orjson.loads(self.send("GET", target(path, **params)))

    def call(self, method: str, path: str, body: Any) -> Any:
        return orjson.loads(self.send(method, path, orjson.dumps(body)))


def target(path: str, **params: Any) -> str:
    """Write `in_` for `in`."""
    given = {name.rstrip("_"): value for name, value in params.items() if value is not None}
    return f"{path}?{urlencode(given)}" if given else path


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def medians(actions: Mapping[K, Callable[[], object]], samples: int = 300) -> dict[K, float]:
    """In milliseconds, after a warm-up. The actions take turns, so noise falls on all alike."""
    times: dict[K, list[float]] = {name: [] for name in actions}
    warm_up = samples // 3
    for _ in range(warm_up + samples):
        for name, action in actions.items():
            times[name].append(milliseconds(action))
    return {name: statistics.median(taken[warm_up:]) for name, taken in times.items()}


def p99(times: Sequence[float]) -> float:
    return statistics.quantiles(times, n=100, method="inclusive")[-1]


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for the docs. Each row is printed as soon as it is known."""
    print(f"\n{title}\n")
    for row in chain([columns, ["---"] * len(columns)], rows):
        print("|", " | ".join(map(cell, row)), "|", flush=True)


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) else str(value)

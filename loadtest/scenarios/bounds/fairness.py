"""How long one account waits while another's mail is as costly to parse as mail can be."""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial

from loadtest.harness import lmtp, rig
from loadtest.harness.timing import Client, milliseconds
from loadtest.scenarios.bounds import Finding

_MESSAGES = 6
_PARTS = 990
_NEWSLETTER = b"Some more text.\r\n" * 4000  # too long to be parsed on the event loop


def measure(beside: str) -> Iterator[Finding]:
    raw, port = _costly_message(), rig.free_port()
    waits: dict[str, list[float]] = defaultdict(list)
    with rig.scratch_store(beside) as store:
        heavy, light = rig.account(store, "heavy"), rig.account(store, "light")
        with (
            rig.serving(store, "--lmtp", f"127.0.0.1:{port}") as server,
            ThreadPoolExecutor(_MESSAGES) as pool,
        ):
            _visit(server, port, light)  # loads what a first request needs
            loads = [pool.submit(_take_in, server, port, heavy, raw) for _ in range(_MESSAGES)]
            while wait(loads, timeout=0.1).not_done:
                for name, ms in _visit(server, port, light).items():
                    waits[name].append(ms / 1000)
            for load in loads:
                load.result()
    for name, seconds in waits.items():
        yield Finding(
            f"another account's {name}, beside six 39 MB messages of {_PARTS} HTML parts",
            f"{max(seconds):.2f} s, the longest of {len(seconds)}",
            "under 1 s",
            max(seconds) < 1,
        )


def _costly_message() -> bytes:
    part = b"--part\r\nContent-Type: text/html\r\n\r\n" + (b"<p>a<br>b</p>" * 6 + b"\r\n") * 492
    head = b"Subject: costly\r\nContent-Type: multipart/mixed; boundary=part\r\n\r\n"
    return head + part * _PARTS + b"--part--\r\n"


def _take_in(server: rig.Server, port: int, account: rig.Account, raw: bytes) -> None:
    """The search waits for the message to be indexed, and is refused if that takes long."""
    lmtp.deliver_large(port, account.address, raw)
    with server.client(account.token) as client, suppress(ConnectionError):
        client.get("/v1/messages", q="costly")


def _visit(server: rig.Server, port: int, account: rig.Account) -> dict[str, float]:
    """Receives a new message, reads it and finds it. The times are in ms."""
    word = secrets.token_hex(8)
    raw = f"Subject: {word}\r\n\r\n".encode() + _NEWSLETTER
    delivery = milliseconds(partial(lmtp.rate, port, account.address, [raw], 1))
    with server.client(account.token) as client:
        return {
            "delivery": delivery,
            "read": milliseconds(partial(_read_newest, client)),
            "search": milliseconds(partial(client.get, "/v1/messages", q=word)),
        }


def _read_newest(client: Client) -> None:
    client.get(f"/v1/messages/{client.get('/v1/messages', limit=1)['items'][0]['id']}")

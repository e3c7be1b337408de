"""What one more connected client costs, in MB of proportional set size."""

import socket
from contextlib import ExitStack

from loadtest.harness import rig
from loadtest.harness.usage import proportional_mb
from loadtest.scenarios import pages
from loadtest.scenarios.dovecot.actions import SORTS
from loadtest.scenarios.dovecot.server import Dovecot

STEPS = ("with the inbox open", "after each sort", "after conversations")

_IMAP_CLIENTS = 5
_STREAMS = 300  # many more, because one is lost in the noise


def of_dovecot(dovecot: Dovecot, pid: int, user: str) -> list[float]:
    """Its processes keep the heap that they have grown, so it must have just been started."""
    before, sizes = proportional_mb(pid), []
    with ExitStack() as stack:
        clients = [stack.enter_context(dovecot.imap(user)) for _ in range(_IMAP_CLIENTS)]
        for client in clients:
            client.ask(b"SELECT INBOX")
        sizes.append(proportional_mb(pid))
        for client in clients:
            for key in SORTS.values():
                client.sorted_page(key, 0)
        sizes.append(proportional_mb(pid))
        for client in clients:
            client.conversations(0)
        sizes.append(proportional_mb(pid))
    return [(size - before) / _IMAP_CLIENTS for size in sizes]


def of_mailstore(server: rig.Server, token: str) -> list[float]:
    """A client has an event stream, and a connection for its requests."""
    steps = (["date"], list(SORTS), ["conversations"])
    with server.client(token) as first:  # what all clients share is loaded by this one
        for path in pages.LISTS.values():
            pages.first_page(first, path)()
    before, sizes = proportional_mb(server.process.pid), []
    request = f"GET /v1/events HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n\r\n"
    with ExitStack() as stack:
        clients = [stack.enter_context(server.client(token)) for _ in range(_STREAMS)]
        for _ in clients:
            stream = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 30))
            stream.sendall(request.encode())
            if not (answer := stream.recv(4096)).startswith(b"HTTP/1.1 200"):
                raise ConnectionError(f"/v1/events: {answer!r}")
        for names in steps:
            for client in clients:
                for name in names:
                    pages.first_page(client, pages.LISTS[name])()
            sizes.append(proportional_mb(server.process.pid))
    return [(size - before) / _STREAMS for size in sizes]

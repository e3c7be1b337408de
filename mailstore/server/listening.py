"""The HTTP port, and the processes that serve it."""

import os
import signal
import socket
from contextlib import suppress
from typing import Any

import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from mailstore.errors import InvalidRequest, MailstoreError
from mailstore.server.connections import Connection

DRAIN_SECONDS = 20
IDLE_SECONDS = 75  # more than the minute for which proxies keep an idle connection
# The kernel would take megabytes for a client, and a slow one would then look like a stalled one.
_UNSENT_BYTES = 128 << 10
# libuv accepts one connection from each listener in a turn of the loop. With a single listener, a
# busy worker would leave new clients in the kernel's backlog, where no 503 can reach them.
_LISTENERS = 32


def claim(host: str, port: int) -> tuple[socket.socket, str]:
    """A bound socket, which refuses connections until it is served, and its URL."""
    is_v6 = ":" in host
    authority = f"[{host}]:{port}" if is_v6 else f"{host}:{port}"
    bound = socket.socket(socket.AF_INET6 if is_v6 else socket.AF_INET)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_BYTES)
    try:
        bound.bind((host, port))
    except OSError as error:
        bound.close()
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InvalidRequest(f"Cannot listen on {authority}: {reason}.") from None
    return bound, f"http://{authority}/"


def serve(factory: str, bound: socket.socket, *, workers: int, log_config: dict[str, Any]) -> None:
    """Until a signal ends it. Each worker imports `factory` and calls it for its app."""
    config = uvicorn.Config(
        factory,
        factory=True,
        workers=workers,
        http=Connection,
        ws="none",
        log_config=log_config,
        access_log=False,
        server_header=False,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        timeout_worker_healthcheck=30,
    )
    listeners = [bound.dup() for _ in range(_LISTENERS)]
    bound.close()
    with suppress(KeyboardInterrupt):
        has_started = (_serve_in_workers if workers > 1 else _serve_here)(config, listeners)
        if not has_started:
            raise MailstoreError("The server could not start.")


def _serve_here(config: uvicorn.Config, listeners: list[socket.socket]) -> bool:
    server = uvicorn.Server(config)
    # Once it has drained, uvicorn raises the signal again, which would skip our own clean-up.
    signal.signal(signal.SIGTERM, server.handle_exit)
    server.run(listeners)
    return server.started


def _serve_in_workers(config: uvicorn.Config, listeners: list[socket.socket]) -> bool:
    supervisor = _Supervisor(config, sockets=listeners)
    supervisor.run()
    return all(worker.exitcode != STARTUP_FAILURE for worker in supervisor.processes)


class _Supervisor(Multiprocess):
    def terminate_all(self) -> None:
        """While our copies are open, the kernel accepts clients that no worker will ever serve."""
        for listener in self.sockets:
            listener.close()
        super().terminate_all()

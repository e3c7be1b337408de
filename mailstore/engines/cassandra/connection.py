"""The driver's connection, with no turns between threads.

The driver has a thread for its sockets, so each query would wake two threads that share one lock.
Here an event loop writes its own queries and reads their answers.
"""

import asyncio
import os
import ssl
import threading
from contextlib import suppress
from typing import Any

from cassandra.io.libevreactor import LibevConnection


class SharedTlsSocket(ssl.SSLSocket):
    """For the loop and the driver's thread, which OpenSSL forbids to use it at the same moment."""

    _turn = threading.RLock()  # one will do for all sockets, since none of these calls waits

    def send(self, *args: Any, **kwargs: Any) -> int:
        with self._turn:
            return super().send(*args, **kwargs)

    def recv(self, *args: Any, **kwargs: Any) -> bytes:
        with self._turn:
            return super().recv(*args, **kwargs)

    def close(self) -> None:
        with self._turn:  # it drops TLS before it closes, and a send in between would be plain
            super().close()


class DirectConnection(LibevConnection):  # type: ignore[misc]
    """Whoever sent last reads. So a heartbeat is heard even if the loop is held up, or has ended.

    With TLS, its socket must be a `SharedTlsSocket`.
    """

    # Each system call gives up the interpreter's lock, and the driver makes one for every 4 KiB.
    in_buffer_size = 64 * 1024
    out_buffer_size = 256 * 1024

    _sending = False  # the driver's thread may hold a piece that it has taken off the queue
    _loop: asyncio.AbstractEventLoop | None = None  # which watches the socket until it is closed
    _loop_reads = False  # and the driver's thread does not

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._reading = threading.Lock()
        self._gathered: list[bytes] = []
        super().__init__(*args, **kwargs)

    def push(self, data: bytes) -> None:
        loop = asyncio._get_running_loop()
        with self._deque_lock:
            self._choose_reader(loop)
            self._gathered.append(data)
            is_first = len(self._gathered) == 1
        if loop is None or loop is not self._loop:
            self._flush()
        elif is_first:
            loop.call_soon(self._flush)

    def _flush(self) -> None:
        """The frames of one turn of the loop take one system call, here and in Cassandra."""
        with self._deque_lock:
            data = b"".join(self._gathered)
            self._gathered.clear()
            size = self.out_buffer_size
            if data and not self.deque and not self._sending:
                with suppress(OSError):  # the driver's thread will meet it again, and handle it
                    # One piece: if TLS sends part of it, the next send must be of the same bytes.
                    data = data[self._socket.send(data[:size]) :]
            if not data:
                return
            self.deque.extend(data[start : start + size] for start in range(0, len(data), size))
        super().push(b"")  # wakes the driver's thread

    def handle_write(self, *args: Any, **kwargs: Any) -> None:
        self._sending = True
        super().handle_write(*args, **kwargs)
        self._sending = False

    def handle_read(self, *args: Any, **kwargs: Any) -> None:
        with self._reading:  # both may be at it while the reader changes
            super().handle_read(*args, **kwargs)

    def close(self) -> None:
        super().close()
        with self._deque_lock:
            loop, self._loop = self._loop, None
        if loop:
            try:
                loop.call_soon_threadsafe(_unwatch, loop, self._watched)
            except RuntimeError:  # the loop is closed
                os.close(self._watched)

    def _choose_reader(self, sender: asyncio.AbstractEventLoop | None) -> None:
        if sender and not self._loop and not self.is_closed:
            with suppress(OSError):
                # A copy: the driver closes its own from any thread, and the number is used again.
                self._watched = os.dup(self._socket.fileno())
                self._loop = sender
                sender.add_reader(self._watched, self.handle_read, None, 0)
        loop_reads = sender is not None and sender is self._loop
        if loop_reads != self._loop_reads:
            self._loop_reads = loop_reads
            self.create_timer(0, self._switch_watcher)

    def _switch_watcher(self) -> None:
        """In the driver's thread, which alone may touch a watcher."""
        if self._loop_reads:
            self._read_watcher and self._read_watcher.stop()
        elif not self.is_closed:
            self._read_watcher.start()


def _unwatch(loop: asyncio.AbstractEventLoop, descriptor: int) -> None:
    loop.remove_reader(descriptor)
    os.close(descriptor)

"""An HTTP connection that does not wait for its client for ever.

uvicorn times only the silence after an answer. A client that sends nothing, never ends its headers
or stops reading would keep its descriptor. The time for a request's body is in `http.streaming`.
"""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 64 << 10
_LOOKS = 5  # in each `timeout_keep_alive`, which spares every request a timer of its own


class Connection(HttpToolsProtocol):
    _progress = 0  # counts the requests begun, and the times that the client caught up with us
    _head_bytes: int | None = None  # while a request's line and headers are arriving

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._look(None, 0)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        progress, was_in_head = self._progress, self._head_bytes is not None
        super().data_received(data)
        if was_in_head and self._head_bytes is not None and progress == self._progress:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response("The request's headers are too large.")

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        self._progress += 1
        super().on_headers_complete()

    def resume_writing(self) -> None:
        self._progress += 1
        super().resume_writing()

    def _look(self, before: tuple[int, int] | None, times_stuck: int) -> None:
        unsent = self.transport.get_write_buffer_size()
        awaits_client = unsent or self.cycle is None or self.cycle.response_complete
        now = (self._progress, unsent) if awaits_client else None
        times_stuck = times_stuck + 1 if now and now == before else 0
        if times_stuck == _LOOKS:
            self.transport.abort()  # `close` would wait for the client to read
        else:
            pause = self.timeout_keep_alive / _LOOKS
            self._next_look = self.loop.call_later(pause, self._look, now, times_stuck)

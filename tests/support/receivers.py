"""A server on loopback that takes what is posted to it."""

import asyncio
import json
import re
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import jsonschema_rs

from mailstore.api.app import create_app


def is_genuine(*request):
    """The receiver's check, as the docs give it."""
    docs = (Path(__file__).parents[2] / "docs" / "webhooks.md").read_text()
    exec(re.search(r"```python\n(.*?)```", docs, re.DOTALL)[1], names := {})
    return names["is_genuine"](*request)


@cache
def _description():
    return create_app(None).openapi()


def assert_as_described(headers, body):
    event, description = json.loads(body), _description()
    operation = description["webhooks"][event["type"]]["post"]
    schema = operation["requestBody"]["content"][headers["content-type"]]["schema"]
    whole = schema | {"components": description["components"], "unevaluatedProperties": False}
    jsonschema_rs.validate(whole, event, validate_formats=True)
    assert {parameter["name"] for parameter in operation["parameters"]} <= headers.keys()


def answering(status, *headers):
    return "\r\n".join([f"HTTP/1.1 {status} X", *headers, "", ""]).encode()


@dataclass
class Receiver:
    answer: bytes | None = answering(204)  # None: it keeps the caller waiting
    port: int = 0
    connections: int = 0
    requests: list = field(default_factory=list)  # headers and body
    _open: set = field(default_factory=set)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/hook"

    def events(self, kind):
        """Each once, however often it was posted."""
        bodies = {headers["webhook-id"]: json.loads(body) for headers, body in self.requests}
        return [event for event in bodies.values() if event["type"] == kind]

    async def _serve(self, reader, writer):
        self.connections += 1
        self._open.add(writer)
        with suppress(OSError, asyncio.IncompleteReadError):
            lines = (await reader.readuntil(b"\r\n\r\n")).decode().splitlines()[1:-1]
            headers = {name.lower(): value for name, value in (one.split(": ", 1) for one in lines)}
            self.requests.append(
                (headers, await reader.readexactly(int(headers["content-length"])))
            )
            writer.write(self.answer or b"")
            await reader.read()  # until the caller hangs up
        writer.transport.abort()


@asynccontextmanager
async def receiving(answer=Receiver.answer, tls=None):
    receiver = Receiver(answer)
    async with await asyncio.start_server(receiver._serve, "127.0.0.1", 0, ssl=tls) as server:
        receiver.port = server.sockets[0].getsockname()[1]
        try:
            yield receiver
        finally:
            for writer in receiver._open:
                writer.transport.abort()

"""An IMAP client that hides nothing, for tests that read as transcripts."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from tests.support.api import letter
from tests.support.servers import PATIENCE

_LITERAL = re.compile(rb"\{(\d+)\}\r\n\Z")


def literal(data):
    """One that needs no `+` from the server."""
    data = data.encode() if isinstance(data, str) else data
    return b"{%d+}\r\n%b" % (len(data), data)


def matches(pattern, text):
    """`…` stands for anything."""
    return re.fullmatch(".*".join(map(re.escape, pattern.split("…"))), text, re.DOTALL) is not None


@dataclass
class Answer:
    untagged: list[str]  # each whole, with its `* ` and its literals
    status: str  # without its tag

    def code(self, name):
        """The arguments of that response code."""
        return re.search(rf"\[{name} ([^]]*)]", "\n".join([self.status, *self.untagged]))[1]


class Client:
    """Responses are text, in which bytes that are not UTF-8 are surrogate escapes."""

    def __init__(self, reader, writer):
        self.reader, self.writer, self.greeting = reader, writer, None
        self._tags = (f"t{n}" for n in count(1))

    @classmethod
    async def connect(cls, port):
        client = cls(*await asyncio.open_connection("127.0.0.1", port, limit=1 << 26))
        client.greeting = await client.response()
        return client

    async def close(self):
        self.writer.close()
        with suppress(OSError):
            await self.writer.wait_closed()

    def write(self, *parts):
        self.writer.write(b"".join(p.encode() if isinstance(p, str) else p for p in parts))

    async def response(self):
        """The next one, or None if the server has hung up."""
        data = b""
        async with asyncio.timeout(PATIENCE):
            while line := await self.reader.readline():
                data += line
                if not (announced := _LITERAL.search(line)):
                    assert line.endswith(b"\r\n")
                    return data[:-2].decode(errors="surrogateescape")
                data += await self.reader.readexactly(int(announced[1]))
        return None

    async def answer(self, tag):
        untagged = []
        while not (response := await self.response() or f"{tag} ").startswith(f"{tag} "):
            untagged.append(response)
        return Answer(untagged, response.removeprefix(f"{tag} "))  # empty after a hang-up

    async def send(self, *parts):
        """One command, from text and bytes, without its tag."""
        self.write(tag := next(self._tags), " ", *parts, "\r\n")
        return await self.answer(tag)

    async def ok(self, *parts):
        """Insists on success, and gives the untagged responses."""
        answer = await self.send(*parts)
        assert answer.status.startswith("OK "), answer
        return answer.untagged

    async def append(self, raw, folder="INBOX", options=""):
        """Gives the UID. `options` are flags, a date or both."""
        answer = await self.send(f"APPEND {folder} {options}".rstrip(), " ", literal(raw))
        assert answer.status.startswith("OK "), answer
        return int(answer.code("APPENDUID").split()[1])

    async def says(self, transcript):
        """`C:` is a command without its tag, and `S:` each response that must come, in order.

        The tagged one is written without its tag or its text, and a plain OK may be left out.
        """
        for exchange in re.split(r"(?m)^\s*C: ", transcript)[1:]:
            command, *expected = (line.strip() for line in re.split(r"(?m)^\s*S: ", exchange))
            status = expected.pop() if expected and not expected[-1].startswith("*") else "OK"
            answer = await self.send(command)
            got = [
                want if matches(want, line) else line
                for want, line in zip(expected, answer.untagged, strict=False)
            ]
            assert got + answer.untagged[len(got) :] == expected, (command, answer)
            assert matches(f"{status}…", answer.status), (command, answer)


async def fill(client, count, folder="INBOX"):
    """Appends so many short messages, whose subjects count from 1."""
    for first in range(0, count, 200):
        letters = (letter(f"No. {n + 1}") for n in range(first, min(first + 200, count)))
        await client.ok(f"APPEND {folder} ", b" ".join(map(literal, letters)))

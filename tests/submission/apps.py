"""A mail app that sends."""

from contextlib import asynccontextmanager

from tests.support.api import letter
from tests.support.dialogues import connected, plain, stuffed

GRACE = "grace@elsewhere.test"


async def hello(client):
    """The extensions."""
    lines = [await client.ask("EHLO app.test")]
    while lines[-1].startswith("250-"):
        lines.append(await client.line())
    return [line[4:] for line in lines[1:]]


@asynccontextmanager
async def signed_in(port, person, secret=None):
    async with connected(port) as client:
        await hello(client)
        assert (await client.ask(f"AUTH PLAIN {plain(person, secret)}")).startswith("235 ")
        yield App(client, person.account.address)


class App:
    def __init__(self, client, address):
        self.client, self.address = client, address

    def letter(self, subject="Hello", **fields):
        return letter(subject, **{"sender": self.address, "to": GRACE, **fields})

    async def begin(self, *recipients, sender=None):
        sender = self.address if sender is None else sender
        assert (await self.client.ask(f"MAIL FROM:<{sender}>"))[:3] == "250"
        for recipient in recipients or [GRACE]:
            assert (await self.client.ask(f"RCPT TO:<{recipient}>"))[:3] == "250"
        assert (await self.client.ask("DATA"))[:3] == "354"

    async def offer(self, raw, *recipients, **envelope):
        """The reply to the message."""
        await self.begin(*recipients, **envelope)
        self.client.writer.write(stuffed(raw))
        return await self.client.line()

    async def send(self, raw, *recipients, **envelope):
        """The id of its task."""
        reply = await self.offer(raw, *recipients, **envelope)
        assert reply.startswith("250 2.0.0 Queued as "), reply
        return reply.split()[-1]


async def raws(person, folder):
    paths = [f"/v1/messages/{message['id']}/raw" for message in await person.walk(in_=folder)]
    return [(await person.http.get(path)).content for path in paths]

"""A mailbox with someone in each role, and a client for every protocol that has commands."""

import asyncio
import re
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from mailstore.accounts import tokens
from tests.sharing.rights import Role
from tests.support.api import Person
from tests.support.servers import PATIENCE

DELEGATES = (Role.READ, Role.ORGANISE, Role.SEND)


async def with_session(site, person):
    """A fresh session, which is the most that anyone can hold."""
    secret, _ = await tokens.open_session(site.worker.engine, person.account, name="", client="::1")
    return Person(person.account, secret, site.client(secret))


@dataclass
class Team:
    people: dict[Role, Person]
    keeper: Person  # the owner, with a session

    @classmethod
    async def around(cls, site, owner):
        """All are of one domain."""
        people = {Role.OWNER: owner}
        for role in set(Role) - {Role.OWNER}:
            people[role] = await site.person(f"{role.name.lower()}@{owner.account.domain}")
        team = cls(people, await with_session(site, owner))
        for role in DELEGATES:
            await team.share(role, role.name.lower())
        return team

    async def share(self, role, rights):
        path = f"/v1/shares/{self.people[role].account.address}"
        assert (await self.keeper.http.put(path, json={"rights": rights})).is_success

    @asynccontextmanager
    async def while_former_may_send(self):
        await self.share(Role.FORMER, "send")
        yield
        await self.keeper.delete(f"/v1/shares/{self.people[Role.FORMER].account.address}")

    async def state(self):
        """Any change to the mailbox shows in it."""
        paths = ("account", "scripts", "forward", "webhooks", "tasks", "shares", "tokens")
        return [await self.keeper.get(f"/v1/{path}") for path in paths]


@dataclass(frozen=True)
class Protocol:
    setting: str  # that names its listener
    sign_in: str
    accepted: str  # a pattern for the status line
    refused: str
    opening: tuple[str, ...] = ()
    tag: str = ""
    with_lines: tuple[str, ...] = ()  # commands whose status is followed by lines and a dot


PROTOCOLS = {
    "imap": Protocol("imap", "AUTHENTICATE PLAIN {}", "t OK", "t (NO|BAD)", tag="t "),
    "submission": Protocol(
        "submission", "AUTH PLAIN {}", r"2\d\d ", r"(5\d\d|421) ", opening=("EHLO app.test",)
    ),
    "pop": Protocol("pop3", "AUTH PLAIN {}", r"\+OK", "-ERR", with_lines=("CAPA", "RETR", "TOP")),
    "managesieve": Protocol("managesieve", 'AUTHENTICATE "PLAIN" "{}"', "OK", "NO|BYE"),
}


@dataclass
class Connection:
    protocol: Protocol
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def ask(self, command):
        """Whether it was accepted, and all that was said. Hanging up is a refusal."""
        self.writer.write(f"{self.protocol.tag}{command}\r\n".encode())
        said = await self.read_until(f"{self.protocol.accepted}|{self.protocol.refused}")
        is_accepted = bool(said and re.match(self.protocol.accepted, said[-1]))
        if is_accepted and command.startswith(self.protocol.with_lines):
            said += await self.read_until(r"\.\r\n")
        return is_accepted, "".join(said)

    async def read_until(self, pattern):
        lines = []
        with suppress(ConnectionResetError):
            async with asyncio.timeout(PATIENCE):
                while line := (await self.reader.readline()).decode():
                    lines.append(line)
                    if re.match(pattern, line):
                        break
        return lines


@asynccontextmanager
async def connected(protocol, port):
    connection = Connection(protocol, *await asyncio.open_connection("127.0.0.1", port))
    try:
        await connection.read_until(rf"\* OK|{protocol.accepted}")
        for command in protocol.opening:
            await connection.ask(command)
        yield connection
    finally:
        connection.writer.transport.abort()
        await asyncio.sleep(0)

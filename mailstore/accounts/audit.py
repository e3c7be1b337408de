"""The record of what admins did: who, when, from where, what, and to which target.

An entry is stored twice, in the list of the whole store and in that of its domain, so a page of
either is one slice. Each list has a partition for every thirty days. Entries expire, and nothing
else changes or deletes them: they outlive the accounts that they name.
"""

import asyncio
import logging
import os
import pwd
import re
import secrets
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from mailstore.engines.port import Engine, Level, Put
from mailstore.errors import InvalidRequest, StoreError
from mailstore.schema.tables.audit import ADMIN_ACTIONS

log = logging.getLogger(__name__)

KEPT = 365 * 86_400
OPERATOR = "operator"  # the name of whoever has the admin token

_PERIOD = 30 * 86_400
_LONGEST_TEXT = 500
_PAUSES = (0, 0.2, 1)  # before each try to store an entry
_ID = re.compile(r"[0-9a-f]{22}")
# A password or its hash is a secret, and a signature is the user's own writing.
_UNSHOWN = ("password", "password_hash", "signature")


class Actor(NamedTuple):
    name: str  # `OPERATOR`, the address of a domain's admin, or a user of the system
    client: str  # a network address, or the host on which a command ran


class Entry(NamedTuple):
    id: str  # ids sort by time
    actor: str
    client: str
    action: str
    target: str
    domain: str  # empty if it is about no one domain
    detail: str

    @property
    def at(self) -> int:
        return _moment_of(self.id)


class Page(NamedTuple):
    items: list[Entry]
    next: str | None  # the `before` of the next page


def command_user() -> Actor:
    """Who is running this command. Under sudo that is the person, and not root."""
    name = f"uid {os.getuid()}"
    with suppress(KeyError):  # a container's user may have no name
        name = pwd.getpwuid(os.getuid()).pw_name
    return Actor(os.environ.get("SUDO_USER") or name, f"command on {socket.gethostname()}")


def detail_of(settings: Mapping[str, object]) -> str:
    """Changed settings in words, such as `quota 5000000, password set`."""
    return ", ".join(f"{name} {_shown(name, value)}" for name, value in settings.items())


async def record(
    engine: Engine,
    actor: Actor,
    action: str,
    target: str,
    detail: str = "",
    *,
    domain: str | None = None,
) -> None:
    """Notes a change that has been made. `action` is like `account.add`.

    The admins of `domain` can read the entry. By default that is the target's domain, if the
    target is an address or a domain; with "" only the operator can.

    This never raises, since the change stands. An entry that the store refuses goes to the log.
    """
    if domain is None:
        domain = target.rpartition("@")[2].lower()
    id = _first_id(time.time()) + secrets.token_hex(4)
    entry = Entry(id, *map(_one_line, (*actor, action, target, domain, detail)))
    puts = [Put(ADMIN_ACTIONS, [tuple(entry)], ttl=KEPT)]
    for pause in _PAUSES:
        await asyncio.sleep(pause)
        with suppress(StoreError):
            for of in dict.fromkeys(("", entry.domain)):
                await engine.write(_partition(entry.at // _PERIOD, of), puts, level=Level.QUORUM)
            return
    log.error("This is missing from the record of what admins did: %s", entry._asdict())


async def record_pair(engine: Engine, actor: Actor, action: str, first: str, second: str) -> None:
    """For a change that joins two addresses. No domain's admins read of the other domain."""
    if first.rpartition("@")[2] == second.rpartition("@")[2]:
        await record(engine, actor, action, first, second)
    else:
        for target in (first, second):
            await record(engine, actor, action, target, "with an address of another domain")


async def page(
    engine: Engine, domains: Mapping[str, int] | None, *, before: str | None, limit: int
) -> Page:
    """Newest first. `domains` gives each domain the time from which its entries are wanted.

    With None it is the record of the whole store.
    """
    if before is not None and not _ID.fullmatch(before):
        raise InvalidRequest("`before` must be the `next` of a page of the record.")
    lists = {"": 0} if domains is None else domains
    found = await asyncio.gather(
        *(_newest(engine, of, since, before, limit + 1) for of, since in lists.items())
    )
    entries = sorted((entry for each in found for entry in each), reverse=True)
    return Page(entries[:limit], entries[limit - 1].id if len(entries) > limit else None)


async def _newest(
    engine: Engine, domain: str, since: int, before: str | None, limit: int
) -> list[Entry]:
    now, entries = int(time.time()), list[Entry]()
    since = max(since, now - KEPT)  # or Cassandra would pass over the expired rows one by one
    start = _first_id(since)
    if before is not None and before <= start:
        return []
    until = min(now, _moment_of(before)) if before else now
    for period in range(until // _PERIOD, since // _PERIOD - 1, -1):
        rows = await engine.slice(
            ADMIN_ACTIONS,
            _partition(period, domain),
            start=start,
            end=before,
            reverse=True,
            limit=limit - len(entries),
            level=Level.QUORUM,
        )
        entries += map(Entry._make, rows)
        if len(entries) == limit:
            break
    return entries


def _partition(period: int, domain: str) -> str:
    return f"{period}/{domain}"


def _first_id(moment: float) -> str:
    return f"{int(moment * 1e6):014x}"


def _moment_of(id: str) -> int:
    return int(id[:14], 16) // 10**6


def _shown(name: str, value: object) -> str:
    if value is None or value == "":
        return "none"
    if name in _UNSHOWN:
        return "set"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple | set | frozenset):
        return " ".join(sorted(map(str, value))) or "none"
    return str(value)


def _one_line(text: str) -> str:
    """So that no name can forge a line of the record, or steer the terminal that shows it."""
    line = "".join(each if each.isprintable() else " " for each in text[: _LONGEST_TEXT + 1])
    return line if len(line) <= _LONGEST_TEXT else line[: _LONGEST_TEXT - 1] + "…"

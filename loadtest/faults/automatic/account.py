"""The account's filters, and a look at what has become of its mail."""

import time
from contextlib import suppress
from functools import partial
from typing import Any

import httpx
from msgspec import msgpack

from loadtest.faults import nodes, wire
from loadtest.faults.automatic import judge
from loadtest.faults.automatic.history import SORTED, Asked, AutomaticHistory, Filter, Kept, Post
from loadtest.faults.automatic.relay import Relay
from loadtest.faults.process import PATIENCE
from loadtest.faults.servers import SERVERS
from loadtest.harness.rig import Account
from mailstore.cli.options import run
from mailstore.engines.port import Level
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.filters import Filters, Rule, Script
from mailstore.mail.model.vacation import Vacation
from mailstore.mail.model.values import ARCHIVE
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import filters
from mailstore.schema.tables.tasks import TASKS
from mailstore.service.outgoing import progress

_RULE = Rule(
    id="1",
    query=f"subject:{Filter.RULE}",
    folder=ARCHIVE,
    starred=True,
    forward_to=(Filter.RULE.target,),
)
_SCRIPT = f"""
require ["fileinto", "mailbox", "imap4flags"];
if header :contains "subject" "{Filter.SCRIPT}" {{
    fileinto :create :flags "\\\\Seen" "{SORTED}";
    redirect "{Filter.SCRIPT.target}";
}}
"""
_FILTERS = Filters(
    scripts=(Script("sort", _SCRIPT),),
    active="sort",
    rules=(_RULE,),
    vacation=Vacation(enabled=True),
)


async def set_filters(worker: Worker, account: Account) -> None:
    store = AccountStore(worker, account.id)
    await commit(store, lambda plan: filters.change(plan, lambda _: _FILTERS))


def last_look(http: httpx.Client, account: Account, asked: Asked, relay: Relay) -> AutomaticHistory:
    """Once two looks in a row miss nothing, or as it is when patience ends.

    The patience starts anew with each step, since starved servers may be slow, but not stuck.
    """
    deadline, kept = time.monotonic() + PATIENCE, list[Kept]()
    missing: list[int] = []
    while missing[-2:] != [0, 0] and time.monotonic() < deadline:
        time.sleep(1)
        with suppress(httpx.HTTPError):
            kept = _kept(http, account)
            now = len(judge.lost(AutomaticHistory(asked, kept, [], relay.posts[:])))
            if missing and now < min(missing):
                deadline = time.monotonic() + PATIENCE
            missing.append(now)
    queued = run(nodes.STORE, partial(_queued, account))
    return AutomaticHistory(asked, kept, queued, relay.posts[:])


def _kept(http: httpx.Client, account: Account) -> list[Kept]:
    def items(path: str) -> Any:
        response = http.get(wire.url(SERVERS[0], path), headers=wire.headers(account, "quorum"))
        return response.raise_for_status().json()["items"]

    messages = items(f"/v1/messages?limit={wire.PAGE}")
    names = {each["id"]: each["name"] for each in items("/v1/collections")}
    return [
        Kept(
            each["subject"],
            SORTED if names.get(each["folder"]) == SORTED else each["folder"],
            each["seen"],
            each["starred"],
        )
        for each in messages
    ]


async def _queued(account: Account, worker: Worker) -> list[Post]:
    envelopes = [
        msgpack.decode(payload, type=progress.Envelope)
        for _, kind, payload in await worker.engine.slice(TASKS, account.id, level=Level.QUORUM)
        if kind == progress.KIND
    ]
    return [Post(to, each.message_id) for each in envelopes for to in each.recipients]

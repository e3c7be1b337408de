"""One seed: fresh accounts, load under faults, healing, and a last look."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from random import Random
from typing import Any

import httpx
from msgspec import Struct, structs

from loadtest.faults import judge, nodes, schedule, wire
from loadtest.faults.automatic import account as filtered
from loadtest.faults.automatic import clients as actors
from loadtest.faults.automatic.history import Asked, AutomaticHistory
from loadtest.faults.automatic.relay import Relay
from loadtest.faults.clients import Client, Shared
from loadtest.faults.history import Counts, Deed, Exchange, History, Injury, Outcome, Write
from loadtest.faults.imap import clients as apps
from loadtest.faults.imap.history import ImapHistory
from loadtest.faults.injecting import Deployment, follow
from loadtest.faults.process import PATIENCE
from loadtest.faults.servers import SERVERS, imap_port
from loadtest.harness import rig
from mailstore.accounts import lifecycle, tokens
from mailstore.admin.checking.checker import check
from mailstore.cli.options import run
from mailstore.mail.storage.worker import AccountStore, Worker

ACCOUNTS = 2  # for REST and LMTP; the IMAP clients share one more, and one has filters
CLIENTS_A_SERVER = 2

_TRIES = 10

Sight = tuple[Exchange, dict[str, Counts]]


class Trial(Struct, frozen=True):
    injuries: list[Injury]
    histories: dict[str, History]  # by address
    imap: ImapHistory
    automatic: AutomaticHistory
    settling: float  # seconds from the healing until nothing deferred or queued was waiting


def hold(deployment: Deployment, relay: Relay, seed: int) -> Trial:
    made = run(nodes.STORE, _new_accounts)
    *plain, for_apps, with_filters = made
    accounts, mailbox, asked = list(map(Shared, plain)), apps.Mailbox(for_apps), Asked()
    relay.posts.clear()
    mail_apps = [apps.App(mailbox, imap_port(n), Random(f"{seed} IMAP {n}")) for n in SERVERS]
    with httpx.Client(timeout=wire.TIMEOUT_SECONDS, trust_env=False) as http:
        homes = enumerate(SERVERS * CLIENTS_A_SERVER)
        clients = [Client(http, home, Random(f"{seed} {number}")) for number, home in homes]
        loads = [partial(client.work, accounts) for client in clients]
        others = [*(app.work for app in mail_apps), *actors.loads(http, with_filters, asked, seed)]
        injuries = _load_under_faults(deployment, seed, [*loads, *others])
        healed = time.monotonic()
        nodes.await_whole_ring()
        sights = [_last_sight(clients[0], shared) for shared in accounts]
        automatic = filtered.last_look(http, with_filters, asked, relay)
        settling = time.monotonic() - healed
        garbled = [
            list(_garbled(http, shared, last))
            for shared, (last, _) in zip(accounts, sights, strict=True)
        ]
    last_looks = mail_apps[0].last_looks(PATIENCE)
    *differences, of_mailbox, of_filtered = run(nodes.STORE, partial(_differences, made))
    histories = {
        shared.account.address: History(shared.exchanges, *sight, found, wrong)
        for shared, sight, found, wrong in zip(accounts, sights, differences, garbled, strict=True)
    }
    imap = ImapHistory(mailbox.changes, mailbox.looks, last_looks, of_mailbox)
    automatic = structs.replace(automatic, differences=of_filtered)
    return Trial(injuries, histories, imap, automatic, settling)


def _load_under_faults(
    deployment: Deployment, seed: int, loads: list[Callable[[threading.Event], None]]
) -> list[Injury]:
    tracks, ended = schedule.tracks_of(seed), threading.Event()
    with ThreadPoolExecutor(len(loads) + len(tracks)) as pool:
        working = [pool.submit(load, ended) for load in loads]
        try:
            followed = list(pool.map(partial(follow, deployment), tracks))
            time.sleep(2)  # the last healing happens under load too
        finally:
            ended.set()
        for work in working:
            work.result()
    return sorted((injury for track in followed for injury in track), key=lambda it: it.began)


def _last_sight(client: Client, shared: Shared) -> Sight:
    """The account once nothing deferred is waiting, or as it is when patience ends."""
    deadline = time.monotonic() + PATIENCE
    tasks = [task for each in shared.exchanges if (task := each.answer.task)]
    sight, trouble = None, "it keeps changing"
    while time.monotonic() < deadline:
        try:
            while tasks and _get(client, shared, f"/v1/tasks/{tasks[-1]}")["status"] != "running":
                tasks.pop()
                deadline = time.monotonic() + PATIENCE  # starved nodes may be slow, but not stuck
        except httpx.HTTPError as error:
            trouble = repr(error)
        try:
            sight = _sight(client, shared) or sight
        except httpx.HTTPError as error:
            trouble = repr(error)
        if sight and not (tasks or _awaits_parked(shared, sight[0])):
            break
        time.sleep(1)
    if sight is None:
        raise SystemExit(f"{shared.account.address} cannot be read after the healing: {trouble}")
    return sight


def _awaits_parked(shared: Shared, last: Exchange) -> bool:
    """LMTP gives no task to follow."""
    parked = {each.write for each in shared.exchanges if each.answer.outcome is Outcome.PARKED}
    return not parked.isdisjoint(judge.lost(shared.exchanges, last))


def _sight(client: Client, shared: Shared) -> Sight | None:
    """The messages and the counts, if the account held still for both."""
    last = client.read(shared, "quorum")
    listed = _get(client, shared, "/v1/collections")
    counts = {item["id"]: Counts(item["total"], item["unread"]) for item in listed["items"]}
    return (last, counts) if listed["state"] == last.answer.state else None


def _garbled(http: httpx.Client, shared: Shared, last: Exchange) -> Iterator[str]:
    """LMTP puts headers of its own before a message."""
    for row, server in zip(last.answer.rows, cycle(SERVERS)):
        url = wire.url(server, f"/v1/messages/{row.id}/raw")
        for _ in range(_TRIES):
            response = http.get(url, headers=shared.headers("quorum"), timeout=PATIENCE)
            if response.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                break
            time.sleep(1)
        if not response.content.endswith(wire.letter(Write(row.subject, Deed.ADDED))):
            yield f"'{row.subject}' reads {response.status_code} {response.content[:200]!r}"


def _get(client: Client, shared: Shared, path: str) -> Any:
    response = client.http.get(wire.url(client.home, path), headers=shared.headers("all"))
    if not response.is_success:
        raise httpx.HTTPError(f"{path}: {response.text}")
    return response.json()


async def _new_accounts(worker: Worker) -> list[rig.Account]:
    made = []
    for _ in range(ACCOUNTS + 2):
        account = await lifecycle.create(worker.engine, f"{secrets.token_hex(4)}@{rig.DOMAIN}")
        token, _ = await tokens.issue(worker.engine, account, name="faults")
        made.append(rig.Account(account.id, account.address, token))
    await filtered.set_filters(worker, made[-1])
    return made


async def _differences(accounts: list[rig.Account], worker: Worker) -> list[list[str]]:
    return [await _checked(AccountStore(worker, each.id)) for each in accounts]


async def _checked(store: AccountStore) -> list[str]:
    try:
        return (await check(store)).differences
    except Exception as error:  # a broken protocol can leave rows that not even the checker reads
        return [f"the checker failed with {error!r}"]

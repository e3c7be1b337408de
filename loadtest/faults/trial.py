"""One seed: fresh accounts, load under faults, healing, and a last look."""

import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random
from typing import Any

import httpx
from msgspec import Struct

from loadtest.faults import judge, nodes, schedule, wire
from loadtest.faults.clients import Client, Shared
from loadtest.faults.history import Counts, Exchange, History, Injury, Outcome
from loadtest.faults.injecting import Deployment, follow
from loadtest.faults.process import PATIENCE
from loadtest.faults.servers import SERVERS
from loadtest.harness import rig
from mailstore.accounts import lifecycle, tokens
from mailstore.admin.checking.checker import check
from mailstore.cli.options import run
from mailstore.mail.storage.worker import AccountStore, Worker

ACCOUNTS = 2
CLIENTS_A_SERVER = 2

Sight = tuple[Exchange, dict[str, Counts]]


class Trial(Struct, frozen=True):
    injuries: list[Injury]
    histories: dict[str, History]  # by address
    settling: float  # seconds from the healing until nothing deferred was waiting


def hold(deployment: Deployment, seed: int) -> Trial:
    accounts = [Shared(account) for account in run(nodes.STORE, _new_accounts)]
    with httpx.Client(timeout=wire.TIMEOUT_SECONDS, trust_env=False) as http:
        homes = enumerate(SERVERS * CLIENTS_A_SERVER)
        clients = [Client(http, home, Random(f"{seed} {number}")) for number, home in homes]
        injuries = _load_under_faults(deployment, seed, clients, accounts)
        healed = time.monotonic()
        nodes.await_whole_ring()
        sights = [_last_sight(clients[0], shared) for shared in accounts]
        settling = time.monotonic() - healed
    differences = run(nodes.STORE, partial(_differences, accounts))
    histories = {
        shared.account.address: History(shared.exchanges, *sight, found)
        for shared, sight, found in zip(accounts, sights, differences, strict=True)
    }
    return Trial(injuries, histories, settling)


def _load_under_faults(
    deployment: Deployment, seed: int, clients: list[Client], accounts: list[Shared]
) -> list[Injury]:
    tracks, ended = schedule.tracks_of(seed), threading.Event()
    with ThreadPoolExecutor(len(clients) + len(tracks)) as pool:
        working = [pool.submit(client.work, accounts, ended) for client in clients]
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


def _get(client: Client, shared: Shared, path: str) -> Any:
    response = client.http.get(wire.url(client.home, path), headers=shared.headers("all"))
    if not response.is_success:
        raise httpx.HTTPError(f"{path}: {response.text}")
    return response.json()


async def _new_accounts(worker: Worker) -> list[rig.Account]:
    made = []
    for _ in range(ACCOUNTS):
        account = await lifecycle.create(worker.engine, f"{secrets.token_hex(4)}@{rig.DOMAIN}")
        token, _ = await tokens.issue(worker.engine, account, name="faults")
        made.append(rig.Account(account.id, account.address, token))
    return made


async def _differences(accounts: list[Shared], worker: Worker) -> list[list[str]]:
    return [(await check(AccountStore(worker, each.account.id))).differences for each in accounts]

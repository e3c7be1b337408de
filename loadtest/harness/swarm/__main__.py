"""`python -m loadtest.harness.swarm ORDERS LOG`. It prints the time when the clients start."""

import locust  # isort: skip  # it patches the standard library, so it comes first

import gc
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import gevent
import msgspec

from loadtest.harness.swarm.orders import TIMEOUT_SECONDS, Orders, Outcome, Sample
from loadtest.harness.swarm.scene import Scene
from loadtest.harness.swarm.users import Client, Listener


def swarm(scene: Scene) -> None:
    orders = scene.orders
    Client.scene = Listener.scene = scene
    environment = locust.env.Environment(
        user_classes=[Client, Listener], host=orders.url, catch_exceptions=False
    )
    Client.host = Listener.host = orders.url
    _count_inboxes(scene, environment)
    clients = max(stage.clients for stage in orders.stages)
    gc.disable()  # a full collection among so many clients would show as the service's latency
    runner = environment.create_local_runner()
    runner.spawn_users({"Client": clients, "Listener": scene.habits.streams})
    gevent.idle()
    _wait_for(lambda: sum(len(inbox.streams) for inbox in scene.inboxes) == scene.habits.streams)
    gc.freeze()
    gc.enable()
    scene.log.started = time.time() + 0.2 + clients / 20_000  # by then all have found their moment
    scene.go.set()
    print(scene.log.started, flush=True)
    gevent.sleep(scene.end - time.time())

    streams = [stream for inbox in scene.inboxes for stream in inbox.streams]
    _wait_for(lambda: not scene.visits_under_way and not any(s.owed_since for s in streams))
    late = TIMEOUT_SECONDS * 1000
    for _ in range(scene.visits_under_way):
        scene.record(Sample(scene.end - 0.01, "visit", late, Outcome.ERROR), "it never ended")
    for since in filter(None, (stream.owed_since for stream in streams)):
        scene.record(Sample(since, "event", late, Outcome.WRONG), "new mail caused no event")


def _count_inboxes(scene: Scene, environment: locust.env.Environment) -> None:
    session = Listener(environment).client
    for inbox in scene.inboxes:
        headers = {"Authorization": f"Bearer {inbox.seeded.token}"}
        response = session.get("/v1/messages?in=inbox", headers=headers)
        if response.status_code != 200:
            answer = response.status_code or "nothing"
            sys.exit(f"{scene.orders.url} answers {answer} for {inbox.seeded.address}.")
        inbox.at_start = response.json()["total"]


def _wait_for(condition: Callable[[], bool]) -> None:
    deadline = time.time() + TIMEOUT_SECONDS
    while not condition() and time.time() < deadline:
        gevent.sleep(0.1)


if __name__ == "__main__":
    played = Scene(msgspec.json.decode(Path(sys.argv[1]).read_bytes(), type=Orders))
    swarm(played)
    Path(sys.argv[2]).write_bytes(msgspec.json.encode(played.log))
    os._exit(0)  # stopping the users one by one would take long

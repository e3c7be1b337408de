"""Locust's users.

Each client has its own moments to visit, whatever the service does, so a slow service gets no less
load. Clients share a pool of connections, as they would behind the proxy that ends their TLS.
"""

import random
import time
from itertools import count

import gevent
from geventhttpclient.client import HTTPClientPool
from locust import FastHttpUser, task
from locust.env import Environment
from locust.exception import StopUser

from loadtest.harness.swarm.orders import TIMEOUT_SECONDS, Outcome, Sample, Workload
from loadtest.harness.swarm.scene import Scene, Stream
from loadtest.harness.swarm.visits import Visit, as_reader, as_worker

CONNECTIONS = 4000
_VISITS = {Workload.READERS: as_reader, Workload.DAY: as_worker}


class Client(FastHttpUser):
    scene: Scene
    client_pool = HTTPClientPool(
        concurrency=CONNECTIONS,
        connection_timeout=TIMEOUT_SECONDS,
        network_timeout=TIMEOUT_SECONDS,
        block_size=1 << 16,
    )
    _numbers = count()

    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        self._number = next(self._numbers)

    @task
    def visit_until_the_end(self) -> None:
        scene = self.scene
        scene.go.wait()
        due = scene.log.started + random.random() * scene.habits.visit_seconds
        while due < scene.end:
            if self._number < scene.clients_at(due):
                if (early := due - time.time()) > 0:
                    gevent.sleep(early)
                    scene.log.lags.append((due, (time.time() - due) * 1000))
                self._visit()
            due += scene.habits.visit_seconds
        raise StopUser

    def _visit(self) -> None:
        scene = self.scene
        visit = Visit(scene, scene.inboxes[self._number % len(scene.inboxes)], self.client)
        scene.visits_under_way += 1
        try:
            if random.random() < scene.habits.arrivals:
                visit.receive()
            _VISITS[scene.habits.workload](visit)
        except Exception as error:  # Locust would only log it, and the run would look clean
            scene.record(Sample(time.time(), "visit", 0, Outcome.ERROR), repr(error))
        finally:
            scene.visits_under_way -= 1


class Listener(FastHttpUser):
    """Keeps an event stream open, and times how long word of new mail takes."""

    scene: Scene
    insecure = False
    _numbers = count()

    @task
    def listen(self) -> None:
        scene, stream = self.scene, Stream()
        inbox = scene.inboxes[next(self._numbers) % len(scene.inboxes)]
        headers = {"Authorization": f"Bearer {inbox.seeded.token}"}
        gevent.sleep(random.random() * scene.habits.streams / 500)
        try:
            connection = self.client.client.clientpool.get_client(scene.orders.url)
            response = connection.get("/v1/events", headers=headers)
            while response.status_code == 200 and (line := response.readline(b"\n")):
                if line.startswith(b"id:") and stream not in inbox.streams:
                    inbox.streams.append(stream)
                elif line.startswith(b"id:") and (since := stream.owed_since):
                    stream.owed_since = None
                    scene.record(Sample(since, "event", (time.time() - since) * 1e3, Outcome.RIGHT))
            complaint = f"the stream ended, with status {response.status_code}"
        except Exception as error:
            complaint = repr(error)
        scene.record(Sample(time.time(), "event", 0, Outcome.ERROR), complaint)
        raise StopUser

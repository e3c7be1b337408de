"""Three real nodes with a replica each: two in dc1, and one in dc2.

So one cluster shows the loss of nodes, and both ways to run two sites. The tests run in order, and
the last leaves only dc2.
"""

import asyncio
import os
import shutil
import signal
import smtplib
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from mailstore.cluster import nodes
from tests.service.levels.conftest import ALL, ONE
from tests.support.api import Person, letter, problem_of
from tests.support.servers import eventually, free_port, mailstore, serving

# Beside other tests, a starved node passes for a dead one.
pytestmark = [pytest.mark.alone, pytest.mark.cassandra, pytest.mark.slow]

FAULT_SECONDS = 8  # by then the driver has given up on a frozen node


@dataclass
class Cluster:
    directory: Path
    url: str

    def signal(self, number, what):
        os.kill(nodes.status(self.directory).nodes[number - 1].pid, what)

    def site(self, local, writing):
        return f"{self.url.partition('?')[0]}?local_dc={local}&writing_dc={writing}"

    def token(self, address):
        mailstore("account", "add", address, "--store", self.url)
        return mailstore("account", "token", address, "--store", self.url).stdout.strip()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, room_for_three_nodes):
    directory = tmp_path_factory.mktemp("three-nodes")
    try:
        flags = ("--nodes", 3, "--sites", 2, "--testing", "--dir", directory)
        url = mailstore("cluster", "start", *flags).stdout.splitlines()[-1]
        mailstore("migrate", "--replication", "dc1=2,dc2=1", "--store", url)
        yield Cluster(directory, url)
    finally:
        nodes.stop(directory)
    shutil.rmtree(directory)


async def add(http, subject, headers=None):
    return await http.post("/v1/messages", content=letter(subject), headers=headers)


async def subjects(http, headers=None):
    answer = await http.get("/v1/messages?limit=500", headers=headers)
    return answer.is_success and sorted(item["subject"] for item in answer.json()["items"])


async def keep_working(http, added):
    """Writes and reads at a quorum for a while. `loadtest.levels` times the stalls."""
    until = time.monotonic() + FAULT_SECONDS
    while time.monotonic() < until:
        added.append(f"Number {len(added):03}")
        answer = await add(http, added[-1])
        assert answer.status_code == 201, answer.text
        listed = await http.get("/v1/messages?limit=500")
        assert listed.is_success, listed.text
        assert sorted(item["subject"] for item in listed.json()["items"]) == added
        await asyncio.sleep(0.1)


def deliver(port, address, subject):
    with smtplib.LMTP("127.0.0.1", port, "test") as lmtp:
        lmtp.sendmail("ann@example.org", [address], letter(subject))


def test_no_node_gives_up_on_one_that_starts_beside_it(cluster):
    """It would keep schema changes from that node, which then takes a minute over each."""
    logs = [log.read_text() for log in cluster.directory.glob("node*/system.log")]
    assert ["removing from gossip" in log for log in logs] == [False] * 3


async def test_mail_goes_on_while_nodes_do_not(cluster):
    address, lmtp = "nodes@example.com", free_port()
    token, added = cluster.token(address), ["First"]
    async with serving(cluster.url) as server, server.client(token) as http:
        first = (await add(http, "First", ALL)).json()
        await keep_working(http, added)
        cluster.signal(3, signal.SIGSTOP)
        try:
            await keep_working(http, added)
        finally:
            cluster.signal(3, signal.SIGCONT)
        await eventually(lambda: subjects(http, ALL))
        cluster.signal(3, signal.SIGKILL)
        await keep_working(http, added)
        assert problem_of(await add(http, "Refused", ALL)) == (503, "unavailable")

        cluster.signal(2, signal.SIGKILL)
        assert problem_of(await add(http, "Refused")) == (503, "unavailable")
        assert problem_of(await http.get("/v1/messages")) == (503, "unavailable")
        assert (await http.get("/readyz")).status_code == 503
        assert await subjects(http, ONE) == added
        assert (await add(http, "Parked by REST", ONE)).status_code == 202

    flags = ("--read-level", "one", "--write-level", "one", "--lmtp", f"127.0.0.1:{lmtp}")
    async with serving(cluster.url, *flags) as server, server.client(token) as http:
        assert (await http.get(f"/v1/messages/{first['id']}/raw")).content == letter("First")
        await asyncio.to_thread(deliver, lmtp, address, "Parked by LMTP")
        task = (await http.patch(f"/v1/messages/{first['id']}", json={"seen": True})).json()["task"]
        server.kill()

    await asyncio.to_thread(nodes.start, cluster.directory)
    async with serving(cluster.url) as server, server.client(token) as http:
        assert (await Person(None, token, http).finished(task))["status"] == "done"
        assert await subjects(http) == [*added, "Parked by LMTP", "Parked by REST"]
        inbox = (await Person(None, token, http).collections())["inbox"]
        assert (inbox["total"], inbox["unread"]) == (len(added) + 2, len(added) + 1)
    mailstore("check", "--store", cluster.url)


async def test_synchronous_sites_write_to_one_account_at_once(cluster):
    token = cluster.token("both@example.com")
    plain = cluster.url.partition("?")[0]
    names = [f"Number {number}" for number in range(8)]
    async with (
        serving(f"{plain}?local_dc=dc1") as first,
        serving(f"{plain}?local_dc=dc2") as second,
        first.client(token) as near,
        second.client(token) as far,
    ):
        answers = await asyncio.gather(*map(add, [near, far] * 4, names))
        assert [answer.text for answer in answers if answer.status_code != 201] == []
        assert await subjects(near) == await subjects(far) == names


async def test_a_standby_site_reads_and_then_takes_over(cluster):
    token = cluster.token("sites@example.com")
    async with (
        serving(cluster.site("dc1", "dc1")) as writer,
        serving(cluster.site("dc2", "dc1")) as standby,
        writer.client(token) as near,
        standby.client(token) as far,
    ):
        state = (await add(near, "Before")).headers["Mailstore-State"]
        assert await eventually(lambda: subjects(far)) == ["Before"]
        assert (await far.get("/v1/messages")).headers["Mailstore-Stale"] == "true"
        assert problem_of(await add(far, "Refused")) == (503, "unavailable")
        for number in (1, 3):
            cluster.signal(number, signal.SIGKILL)
        assert await subjects(far) == ["Before"]
        assert (await add(far, "Parked", ONE)).status_code == 202

    url = cluster.site("dc2", "dc2")
    for address in ("127.0.0.1", "127.0.0.3"):
        mailstore("cluster", "nodetool", "--dir", cluster.directory, "assassinate", address)
    mailstore("recover", "--lost-dc", "dc1", "--keep-tokens", "--store", url)
    async with serving(url) as server, server.client(token) as http:
        changes = await http.get("/v1/changes", params={"since": state})
        assert problem_of(changes) == (410, "state_too_old")
        assert (await add(http, "After", ALL)).status_code == 201

        async def has_all():
            return await subjects(http) == ["After", "Before", "Parked"]

        await eventually(has_all)
    mailstore("check", "--store", url)

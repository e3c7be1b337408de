import asyncio
import re
import socket

import psutil
import pytest

from tests.support.api import Person, letter
from tests.support.rigs import totals
from tests.support.servers import eventually, free_port, mailstore, serving

pytestmark = pytest.mark.slow


def the_one_line(done):
    assert done.returncode != 0
    (line,) = done.stderr.splitlines()
    return line


def told(output):
    return dict(re.findall(r"(?m)^  (\w+) +(.+)", output.read_text()))


def test_port_that_is_taken_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        line = the_one_line(mailstore("serve", "--store", tmp_path, "--port", port, check=False))
    assert f"127.0.0.1:{port}" in line
    assert "in use" in line


@pytest.mark.parametrize("flag", [("--workers", "0"), ("--cache-size", "plenty")])
def test_bad_setting_is_one_line(tmp_path, flag):
    done = mailstore("serve", "--store", tmp_path, "--port", free_port(), *flag, check=False)
    assert any(word in the_one_line(done) for word in flag)


@pytest.mark.parametrize("command", ["serve", "check"])
def test_store_that_is_away_is_one_line(command):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        store = f"cassandra://127.0.0.1:{deaf.getsockname()[1]}/mail"
        settings = {"MAILSTORE_STORE": store, "MAILSTORE_PORT": str(free_port())}
        assert "127.0.0.1" in the_one_line(mailstore(command, env=settings, check=False))


async def test_demo_with_two_workers_says_how_to_sign_in_and_leaves_no_process(
    own_store_url, tmp_path
):
    output, flags = tmp_path / "output", ("--demo", "--demo-messages", 60, "--workers", 2)
    with output.open("w") as stdout:
        async with (
            serving(own_store_url, *flags, stdout=stdout) as server,
            server.client() as http,
        ):
            said = {name: told(output)[name] for name in ("address", "password")}
            token = (await http.post("/v1/sessions", json=said)).json()["token"]
            parent = psutil.Process(server.process.pid)
            children = parent.children()

            async def both_listen():
                statuses = [{s.status for s in c.net_connections()} for c in parent.children()]
                return sum(psutil.CONN_LISTEN in each for each in statuses) == 2

            await eventually(both_listen)
            http.headers["Authorization"] = f"Bearer {token}"
            me = Person(None, token, http)
            await asyncio.gather(*(me.add(letter(), folder="inbox") for _ in range(10)))
            collections = await totals(me)
            assert sum(collections.get(id, 0) for id in ("all", "spam", "trash")) == 60 + 10

    assert server.process.returncode == 0

    async def all_have_ended():
        return not any(c.is_running() and c.status() != psutil.STATUS_ZOMBIE for c in children)

    await eventually(all_have_ended)
    checked = await asyncio.to_thread(mailstore, "check", "--store", own_store_url)
    assert checked.stdout == f"{said['address']}: clean\n"


async def test_demo_says_where_mail_apps_connect_without_a_public_host(tmp_path):
    output, port = tmp_path / "output", free_port()
    flags = ("--demo-messages", 1, "--imap", f"127.0.0.1:{port}")
    with output.open("w") as stdout:
        async with (
            serving(str(tmp_path / "store"), *flags, stdout=stdout) as server,
            server.client() as http,
        ):
            said = told(output)
            assert said["IMAP"] == f"127.0.0.1, port {port}, no encryption"
            session = await http.get(said["JMAP"], auth=(said["address"], said["password"]))
            assert session.json()["username"] == said["address"]

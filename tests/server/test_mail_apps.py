"""`serve`'s options for mail apps."""

import asyncio
import re
import socket
from contextlib import ExitStack

import psutil
import pytest

from mailstore.errors import InvalidRequest
from mailstore.server.mail_apps import checked, endpoints, nearby_endpoints
from mailstore.server.settings import Settings
from tests.support.api import new_account, running_site
from tests.support.certificates import Pair
from tests.support.imap import Client
from tests.support.servers import PATIENCE, eventually, free_port, mailstore, serving
from tests.support.stores import embedded_only


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"imap": "localhost"}, "--imap takes HOST:PORT"),
        ({"imap": ":70000"}, "--imap takes HOST:PORT"),
        ({"imaps": ":1993"}, "--imaps needs --tls-cert"),
        ({"tls_key": "key.pem"}, "go together"),
        ({"tls_cert": "none.pem", "tls_key": "none.pem"}, "Cannot read none.pem"),
        ({"proxy_from": "everyone"}, "--proxy-from takes"),
        ({"public_host": "<b>"}, "--public-host takes"),
        ({"public_ports": "imaps=993"}, "needs --public-host"),
        ({"public_host": "mail.example.com", "public_ports": "ftp=21"}, "--public-ports takes"),
    ],
)
def test_a_bad_option_is_named(settings, problem):
    with pytest.raises(InvalidRequest, match=problem), checked(Settings(store="", **settings)):
        pass


def test_a_port_that_another_server_would_share_is_refused():
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as other:
        settings = Settings(store="", imap=f":{other.getsockname()[1]}")
        with pytest.raises(InvalidRequest, match="already in use"), checked(settings):
            pass


def test_no_app_is_sent_where_its_password_would_be_refused():
    assert endpoints(Settings(store="", imap=":143", public_host="mail.example.com")) == ()
    local = endpoints(Settings(store="", imap=":143", public_host="localhost"))
    assert local == (("imap", "localhost", 143, "none"),)


def test_an_app_on_this_machine_is_sent_to_the_listeners_unless_a_public_host_is_named():
    listening = {"store": "", "imap": "0.0.0.0:143,192.0.2.1:144", "pop3": "[::]:110"}
    assert nearby_endpoints(Settings(**listening)) == (
        ("imap", "127.0.0.1", 143, "none"),
        ("pop3", "::1", 110, "none"),
    )
    named = Settings(**listening, public_host="mail.example.com", public_ports="imaps=993")
    assert nearby_endpoints(named) == (("imap", "mail.example.com", 993, "tls"),)


@embedded_only
async def test_a_remote_app_must_start_tls_before_it_gives_a_password(engine, tmp_path):
    pair, port = Pair(tmp_path), free_port()
    settings = {"imap": f":{port}", "proxy_from": "127.0.0.1", **pair.settings}
    async with running_site(engine, **settings) as site:
        me, client = await site.person(), Client(*await asyncio.open_connection("127.0.0.1", port))
        client.write("PROXY TCP4 192.0.2.7 192.0.2.1 50000 143\r\n")
        assert {"STARTTLS", "LOGINDISABLED"} <= set(re.findall(r"\w+", await client.response()))
        login = f"LOGIN {me.account.address} {me.token}"
        assert (await client.send(login)).status.startswith("NO [PRIVACYREQUIRED]")
        await client.ok("STARTTLS")
        await client.writer.start_tls(pair.trust, server_hostname="localhost")
        await client.ok(login)
        await client.close()


@pytest.mark.slow
def test_two_options_cannot_name_one_port(tmp_path):
    port = free_port()
    done = mailstore(
        "serve", "--store", tmp_path, "--port", port, "--imap", f":{port}", check=False
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)


@pytest.mark.slow
@embedded_only
async def test_workers_hold_many_small_tls_connections_and_bid_each_goodbye(
    store_url, engine, tmp_path
):
    async def connect():
        client = Client(*await asyncio.open_connection("127.0.0.1", port, ssl=pair.trust))
        closing.callback(client.writer.transport.abort)
        await client.response()
        await client.ok(f"LOGIN {account.address} {token}")
        await client.ok("SELECT INBOX")
        return client

    def memory():
        return sum(each.memory_info().rss for each in psutil.Process(server.process.pid).children())

    (account, token), pair, port = await new_account(engine), Pair(tmp_path), free_port()
    flags = ("--workers", 2, "--imaps", f":{port}", "--max-account-connections", 1000)
    variables = {f"MAILSTORE_{name.upper()}": path for name, path in pair.settings.items()}
    with ExitStack() as closing:
        async with serving(store_url, *flags, env=variables) as server:
            clients = [await connect()]

            async def do_both_listen():
                children = psutil.Process(server.process.pid).children()
                sockets = [each for child in children for each in child.net_connections()]
                return sum(s.laddr.port == port and s.status == "LISTEN" for s in sockets) == 2

            await eventually(do_both_listen)
            clients += [await connect() for _ in range(30)]
            before = memory()
            clients += [await connect() for _ in range(200)]
            assert (memory() - before) / 200 < 100_000
            server.process.terminate()
            for client in clients:
                assert (await client.response()).startswith("* BYE [UNAVAILABLE]")
            assert await asyncio.to_thread(server.process.wait, PATIENCE) == 0

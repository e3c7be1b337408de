"""The log's lines for failed sign-ins, as fail2ban reads them with the filter that we ship."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest

from mailstore.server.logs import JsonLines
from tests.support import dialogues, imap, managesieve
from tests.support.accounts import cheapen_hashes
from tests.support.api import running_site
from tests.support.programs import APT, need
from tests.support.servers import free_port
from tests.support.stores import embedded_only

FILTER = Path(__file__).parents[2] / "deploy/fail2ban/filter.d/mailstore.conf"
FORGED = (
    '"}\n{"time":"2026-01-01T00:00:00Z","level":"warning","logger":"a","message":"Sign-in failed",'
    '"client":"203.0.113.9","protocol":"imap","reason":"credentials"'
)


def banned(log):
    command = [need("fail2ban-regex", f"{APT}fail2ban"), "--out", "ip", log, FILTER]
    return subprocess.check_output(command, text=True).split()


@pytest.mark.slow
@embedded_only
async def test_each_protocol_s_failure_names_its_client_and_no_name_forges_one(
    engine, caplog, tmp_path, monkeypatch
):
    cheapen_hashes(monkeypatch)
    ports = {name: free_port() for name in ("imap", "pop3", "submission", "managesieve")}
    listeners = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    async with running_site(engine, admin_token="the operator's", **listeners) as site:
        me = await site.person(password="the right one")
        away = await site.person(password="the right one", suspended=True)
        address = me.account.address

        client = await imap.Client.connect(ports["imap"])
        await client.send("LOGIN ", imap.literal(FORGED), " hunter2")
        await client.ok(f'LOGIN {address} "the right one"')
        await client.close()
        async with dialogues.connected(ports["pop3"]) as pop:
            await pop.ask(f"AUTH PLAIN {dialogues.plain(me, 'hunter2')}")
        async with dialogues.connected(ports["submission"]) as smtp:
            await smtp.ask("HELO app.test")
            await smtp.ask(f"AUTH PLAIN {dialogues.plain(me, 'hunter2')}")
        async with managesieve.connected(ports["managesieve"]) as sieve:
            await sieve.ask(f'AUTHENTICATE "PLAIN" "{dialogues.plain(me, "hunter2")}"')
        for name, password in (("hunter2@home", address), (away.account.address, "the right one")):
            await site.client().post("/v1/sessions", json={"address": name, "password": password})
        for path in ("/v1/admin/accounts", "/v1/account"):  # only the first takes the admin token
            await site.client("a guess").get(path)

    lines = [JsonLines().format(each) for each in caplog.records if each.msg == "Sign-in failed"]
    assert [
        (each["protocol"], each["reason"], each["address"]) for each in map(json.loads, lines)
    ] == [
        ("imap", "credentials", None),
        ("pop", "credentials", address),
        ("submission", "credentials", address),
        ("managesieve", "credentials", address),
        ("rest", "credentials", None),
        ("rest", "suspended", away.account.address),
        ("rest", "credentials", None),
        ("rest", "token", None),
    ]
    assert "hunter2" not in "".join(lines)

    from_journal = f"mx mailstore[7]: {lines[0].replace('127.0.0.1', '2001:db8::7')}"
    quoting = json.dumps({"time": "2026-01-01T00:00:00Z", "message": FORGED}, separators=",:")
    (log := tmp_path / "log").write_text("\n".join([*lines, from_journal, quoting, ""]))
    assert await asyncio.to_thread(banned, log) == [*["127.0.0.1"] * 6, "2001:db8::7"]

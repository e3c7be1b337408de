"""The library jmap-jam, against a server in a process of its own."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest

from tests.support.api import letter
from tests.support.programs import need
from tests.support.rigs import at_servers, totals
from tests.support.servers import PATIENCE, serving

HERE = Path(__file__).parent


def run_client(*arguments):
    node = need("node", "apt-get install npm")
    if not (HERE.parents[1] / "node_modules/jmap-jam").exists():
        pytest.skip("jmap-jam is missing: npm install")
    command = [node, HERE / "real_client.mjs", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def texts(email):
    return [each["value"] for each in email["bodyValues"].values()]


@pytest.mark.slow
async def test_jmap_jam_reads_mail_and_sends_a_file_to_a_neighbour(engine, store_url):
    async with (
        serving(store_url) as server,
        at_servers(engine, server) as [zoe],
        at_servers(engine, server) as [ben],
    ):
        await zoe.add(letter("Older", body="One."), received_at="2020-01-01T00:00:00Z")
        await zoe.add(letter("Newer", body="Two."))
        session_url = f"{server.url}/.well-known/jmap"
        saw = await asyncio.to_thread(run_client, session_url, zoe.token, ben.token)
        assert await totals(zoe) == {"inbox": 2, "sent": 1, "all": 3}
        assert await totals(ben) == {"inbox": 1, "all": 1}

    assert set(saw["roles"]) == {"inbox", "sent", "drafts", "archive", "junk", "trash"}
    inbox = [(each["subject"], texts(each)) for each in saw["inbox"]]
    assert inbox == [("Newer", ["Two.\n"]), ("Older", ["One.\n"])]

    [sent], [received] = saw["sent"], saw["received"]
    assert saw["drafts"] == []
    assert saw["written"] == [saw["draftId"]] == [sent["id"]]
    assert sent["keywords"] == {"$seen": True}

    assert saw["arrivals"] == [received["id"]]
    assert received["from"] == [{"name": "Zoë", "email": zoe.account.address}]
    assert (received["subject"], texts(received)) == ("Grüße", ["Here is the café.\n"])
    [file] = received["attachments"]
    assert (file["name"], file["type"], file["size"]) == ("café.png", "image/png", 256)
    assert saw["file"] == list(range(256))

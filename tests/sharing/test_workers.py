"""A share that one worker ends, while another serves its delegate."""

import asyncio

import pytest

from mailstore.accounts import shares
from mailstore.accounts.shares import Rights
from tests.admin.backups.conftest import worker_on
from tests.support.api import letter, problem_of
from tests.support.imap import Client
from tests.support.rigs import quiet_site
from tests.support.servers import PATIENCE, free_port, serving


@pytest.mark.slow
async def test_a_stream_and_an_idle_connection_of_another_worker_end(own_store_url):
    async with worker_on(own_store_url) as worker, quiet_site(worker.engine) as site:
        team, ann, port = await site.person(), await site.person(), free_port()
        await shares.grant(worker.engine, team.account, ann.account, Rights.READ)
        shared = {"mailbox": team.account.id}
        async with (
            serving(own_store_url, "--imap", f"127.0.0.1:{port}") as server,
            server.client(ann.token) as http,
            http.stream("GET", "/v1/events", params=shared) as stream,
            asyncio.timeout(PATIENCE),
        ):
            imap = await Client.connect(port)
            await imap.ok(f'LOGIN {ann.account.address} "{ann.token}"')
            await imap.ok(f'SELECT "Other Users/{team.account.address}/INBOX"')
            imap.write("i IDLE\r\n")
            assert (await imap.response()).startswith("+")
            states = (line async for line in stream.aiter_lines() if line.startswith("data:"))
            first = await anext(states)
            await team.add(letter())
            assert await anext(states) != first

            await shares.revoke(worker.engine, team.account.id, ann.account.id)
            assert problem_of(await http.get("/v1/messages", params=shared)) == (403, "forbidden")
            assert [state async for state in states] == []
            assert (await imap.answer("i")).untagged[-1].startswith("* BYE [NOPERM]")
            assert (await http.get("/v1/messages")).is_success
            await imap.close()

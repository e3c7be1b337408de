"""The SpamAssassin corpus in the inboxes of this server and of a real Dovecot."""

import asyncio
import random
from contextlib import AsyncExitStack
from dataclasses import dataclass

import pytest

from loadtest.scenarios.dovecot import server as dovecot_server
from mailstore.engines.connect import open_engine
from mailstore.imap.syntax.dates import format_date_time
from tests.support.api import new_account, running_site
from tests.support.imap import Client, literal
from tests.support.programs import need
from tests.support.servers import free_port

_AT_ONCE = 200
_YEAR_2002 = range(1_009_843_200, 1_041_379_200)


@dataclass
class Oracle:
    """Both clients have examined their inbox, in which `raws[n]` has the UID n + 1."""

    ours: Client
    dovecot: Client
    raws: list[bytes]

    async def both(self, *command):
        """The untagged responses of ours, and of Dovecot."""
        return await asyncio.gather(self.ours.ok(*command), self.dovecot.ok(*command))


@pytest.fixture(scope="package")
async def oracle(corpus, tmp_path_factory):
    need("dovecot", "apt-get install dovecot-imapd dovecot-lmtpd")
    store, port = str(tmp_path_factory.mktemp("oracle") / "store"), free_port()
    with dovecot_server.configured() as dovecot, dovecot_server.running(dovecot):
        async with AsyncExitStack() as stack:
            engine = await open_engine(store)
            stack.push_async_callback(engine.close)
            await stack.enter_async_context(running_site(engine, imap=f"127.0.0.1:{port}"))
            account, token = await new_account(engine)

            async def signed_in(port, name, secret):
                client = await Client.connect(port)
                stack.push_async_callback(client.close)
                await client.ok(f'LOGIN {name} "{secret}"')
                return client

            ours = await signed_in(port, account.address, token)
            theirs = await signed_in(dovecot.imap_port, "oracle", dovecot.password)
            yield await _filled(Oracle(ours, theirs, corpus))


async def _filled(oracle):
    moments = random.Random(0).sample(_YEAR_2002, len(oracle.raws))
    messages = [
        b"%b %b" % (format_date_time(moment), literal(raw))
        for moment, raw in zip(moments, oracle.raws, strict=True)
    ]
    for start in range(0, len(messages), _AT_ONCE):
        await oracle.both("APPEND INBOX ", b" ".join(messages[start : start + _AT_ONCE]))
    await oracle.both("EXAMINE INBOX")
    return oracle

import pytest

from mailstore.accounts import tokens
from mailstore.server.settings import MailSettings
from tests.support.api import Person, running_site
from tests.support.post import Relay, lmtp
from tests.support.servers import free_port


@pytest.fixture
async def site(engine):
    """With `deliver`, which goes over LMTP, and a `relay`."""
    port, relay = free_port(), Relay()
    mail = MailSettings(lmtp=f"127.0.0.1:{port}", relay=relay.url)
    async with relay.running(), running_site(engine, mail=mail) as site:

        async def deliver(person, raw, **envelope):
            async with lmtp(port) as client:
                assert await client.deliver(raw, person.account.address, **envelope) == [250]

        site.deliver, site.relay = deliver, relay
        yield site


async def signed_in(site, person):
    secret, _ = await tokens.open_session(site.worker.engine, person.account, name="", client="::1")
    return Person(person.account, secret, site.client(secret))


async def add_rule(person, q, *, tz=None, **actions):
    return await person.post("/v1/rules", {"q": q, "tz": tz, "actions": actions})


async def by_subject(person):
    return {row["subject"]: row for row in await person.walk(q="in:anywhere", snippets="false")}

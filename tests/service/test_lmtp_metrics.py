"""What the metrics say of incoming mail."""

from prometheus_client import REGISTRY

from mailstore.server.settings import MailSettings
from tests.support.api import letter, running_site
from tests.support.post import lmtp
from tests.support.servers import free_port
from tests.support.stores import embedded_only


def counts():
    name, outcomes = "mailstore_lmtp_recipients_total", ("stored", "refused", "full", "deferred")
    return [REGISTRY.get_sample_value(name, {"outcome": each}) for each in outcomes]


@embedded_only
async def test_each_recipient_is_counted_once_by_its_last_reply(engine):
    port = free_port()
    async with running_site(engine, mail=MailSettings(lmtp=f"127.0.0.1:{port}")) as site:
        roomy, full, before = await site.person(), await site.person(quota=0), counts()
        async with lmtp(port) as client:
            await client.begin(roomy.account.address, full.account.address, "nobody@example.com")
            await client.data(letter(), 1)
    assert [now - was for now, was in zip(counts(), before, strict=True)] == [1, 1, 1, 0]

"""What a worker has at hand from one delivery, it does not read again for the next, or to index."""

import pytest

from mailstore.accounts import lifecycle
from mailstore.server.settings import MailSettings
from tests.support.api import letter
from tests.support.faults import FaultyEngine
from tests.support.post import lmtp
from tests.support.rigs import quiet_site
from tests.support.servers import free_port


@pytest.fixture
async def post(engine):
    port, counting = free_port(), FaultyEngine(engine)
    mail = MailSettings(lmtp=f"127.0.0.1:{port}")
    async with quiet_site(counting, mail=mail) as site, lmtp(port) as mx:
        yield site, mx, counting


async def test_indexer_finds_the_words_of_delivered_mail_without_loading_it(post):
    site, mx, counting = post
    me = await site.person()
    for word in ("ferry", "harbour"):
        assert await mx.deliver(letter(body=word), me.account.address) == [250]
    await site.worker.settle()
    counting.reset()
    await site.service.indexer.periodic_job(me.account.id)
    assert "messages" not in {call.table for call in counting.calls}
    assert len(await me.walk(q="ferry")) == len(await me.walk(q="harbour")) == 1


async def test_known_recipient_costs_one_read_and_still_follows_an_address_that_moves(post):
    site, mx, counting = post
    ada, bob = await site.person(), await site.person()
    alias = f"post-{ada.account.address}"
    await lifecycle.add_alias(counting, ada.account.id, alias)
    for subject in ("First", "Second"):
        counting.reset()
        assert await mx.deliver(letter(subject), alias) == [250]
    assert "address_claims" not in {call.table for call in counting.calls}
    await lifecycle.remove_alias(counting, ada.account.id, alias)
    await lifecycle.add_alias(counting, bob.account.id, alias)
    assert await mx.deliver(letter("Third"), alias) == [250]
    assert (len(await ada.walk()), len(await bob.walk())) == (2, 1)

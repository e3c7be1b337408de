"""One message for several addresses, of one account or of several."""

import pytest

from mailstore.accounts import forwards
from tests.filtering.conftest import filed
from tests.support.api import letter
from tests.support.stores import embedded_only

BY_ADDRESS = """
if envelope :localpart "to" "me+leaked" { discard; }
if envelope :localpart "to" "me+old" { ereject "Gone."; }
if envelope :localpart "to" "me+sales" { redirect "out@x.test"; }
if envelope :localpart "to" "me+bills" { fileinto "Archive"; }
if envelope :localpart "to" "me+vip" { addflag "\\\\Flagged"; }
"""


@pytest.mark.parametrize("step", [1, -1])
async def test_each_address_of_an_account_gets_what_its_filters_say_once(host, step):
    me = await host.person(script=BY_ADDRESS)
    replies = {"+leaked": 250, "+old": 550, "+sales": 250, "+bills": 250, "+vip": 250, "": 250}
    addresses = [f"me{suffix}@{host.domain}" for suffix in replies][::step]
    for _ in range(2):
        assert await host.mx.deliver(letter("All"), *addresses) == [*replies.values()][::step]
    await host.settled()
    assert await filed(me) == {"Inbox": ["All"], "Archive": ["All"]}
    assert host.relay.recipients == ["out@x.test"]


@embedded_only
async def test_to_discard_a_groups_mail_does_not_discard_what_also_comes_directly(host):
    me = await host.person(script='if header :contains "delivered-to" "all@" { discard; }')
    group = await forwards.set_group(
        host.site.worker.engine, f"all@{host.domain}", [me.account.address]
    )
    assert await host.mx.deliver(letter("Both"), group.address) == [250]
    await host.settled(group)
    await host.deliver(letter("Both"), me)
    assert await filed(me) == {"Inbox": ["Both"]}


@embedded_only
async def test_a_repeat_does_nothing_though_the_filters_have_changed(host):
    me = await host.person(script='fileinto "Archive";')
    await host.deliver(letter("Once"), me)
    await host.set_script(me, "keep;")
    await host.deliver(letter("Once"), me)
    assert await filed(me) == {"Archive": ["Once"]}

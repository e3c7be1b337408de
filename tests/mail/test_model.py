import asyncio
from collections import Counter

import pytest
from hypothesis import Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from mailstore.mail.model import uids
from mailstore.mail.storage import uid_indexes
from tests.mail.uid_machine import UidMachine
from tests.support.api import TINY, running_site

SITUATIONS = {
    *("merge", "full thread", "several segments", "cursor", "undo", "brought back"),
    *("hidden", "undeleted", "expunged", "copied", "moved", "vanished", "modified"),
}


@pytest.mark.slow
async def test_two_workers_agree_with_a_naive_mailbox(engine, store_url, monkeypatch):
    """It takes further seeds until it has been in every one of `SITUATIONS`."""
    for module in (uids, uid_indexes):
        monkeypatch.setattr(module, "CHUNK", 4)
    on_cassandra, reached = store_url.startswith("cassandra:"), Counter()
    loop = asyncio.get_running_loop()
    # Shrinking would replay thousands of requests. The steps of a failing run are printed anyway.
    budget = settings(
        max_examples=4 if on_cassandra else 7, stateful_step_count=90, phases=[Phase.generate]
    )
    async with running_site(engine, tuning=TINY) as one, running_site(engine, tuning=TINY) as two:
        for number in range(on_cassandra, 12, 2):
            machine = seed(number)(lambda: UidMachine(loop, (one, two), reached))
            await asyncio.to_thread(run_state_machine_as_test, machine, settings=budget)
            if set(+reached) == SITUATIONS:
                break
    assert set(+reached) == SITUATIONS

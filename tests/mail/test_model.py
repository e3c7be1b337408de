import asyncio
from collections import Counter

import pytest
from hypothesis import Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from mailstore.mail.model import uids
from mailstore.mail.storage import uid_indexes
from tests.mail.uid_machine import UidMachine
from tests.support.api import TINY, running_site


@pytest.mark.slow
async def test_two_workers_agree_with_a_naive_mailbox(engine, store_url, monkeypatch):
    for module in (uids, uid_indexes):
        monkeypatch.setattr(module, "CHUNK", 4)
    on_cassandra, reached = store_url.startswith("cassandra:"), Counter()
    loop = asyncio.get_running_loop()
    # Shrinking would replay thousands of requests. The steps of a failing run are printed anyway.
    budget = settings(
        max_examples=8 if on_cassandra else 20, stateful_step_count=90, phases=[Phase.generate]
    )
    async with running_site(engine, tuning=TINY) as one, running_site(engine, tuning=TINY) as two:
        machine = seed(int(on_cassandra))(lambda: UidMachine(loop, (one, two), reached))
        await asyncio.to_thread(run_state_machine_as_test, machine, settings=budget)
    assert set(+reached) == {
        *("merge", "full thread", "several segments", "cursor", "undo", "brought back"),
        *("hidden", "undeleted", "expunged", "copied", "moved", "vanished", "modified"),
    }

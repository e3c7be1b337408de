"""When the store fails, OK means done and NO means not done. Anything else ends in BYE."""

from itertools import count

import pytest

from tests.support.api import letter
from tests.support.faults import FaultyEngine
from tests.support.imap import fill, literal
from tests.support.rigs import quiet_site
from tests.support.stores import embedded_only

pytestmark = embedded_only


@pytest.fixture
def faulty(engine):
    return FaultyEngine(engine)


@pytest.fixture
async def site(faulty, port):
    async with quiet_site(faulty, imap=f"127.0.0.1:{port}") as site:
        yield site


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize(
    "command", [b"APPEND Archive " + literal(letter()), b"COPY 1 Archive"], ids=["APPEND", "COPY"]
)
async def test_an_answer_never_misleads(faulty, connect, me, command, after):
    await fill(await connect(me), 1)
    statuses, held = set(), 0
    for call in count():
        imap = await connect(me)
        await imap.ok("SELECT INBOX")
        faulty.fail(call, after=after, times=1000)
        answer, failed = await imap.send(command), faulty.failed
        faulty.reset()
        before, held = held, (await me.collections())["archive"]["total"]
        status = answer.status[:2] or answer.untagged[-1][2:5]
        assert held - before in {"OK": [1], "NO": [0], "BYE": [0, 1]}[status], (call, answer)
        statuses.add(status)
        await imap.close()
        if not failed:
            break
    assert {"OK", "NO"} <= statuses
    assert "BYE" in statuses or not after

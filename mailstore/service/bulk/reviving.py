"""Filing kept messages again. Each is derived anew, since no record has its thread's links."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from functools import partial

from pyroaring import BitMap

from mailstore.errors import OverQuota
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.derived import Derived
from mailstore.mail.model.destroyed import DeletedFolder
from mailstore.mail.storage import destroyed, heads
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import undeleting
from mailstore.mail.writes.steps import STEP, in_steps
from mailstore.service.bulk.rederiving import derive_each


async def bring_back(
    store: AccountStore, numbers: BitMap, folders: Mapping[int, DeletedFolder], quota: int | None
) -> AsyncIterator[tuple[int, int]]:
    """Gives how many were filed, and how many were looked at, for each run of `numbers`."""

    async def step(made: Mapping[int, Derived], run: Sequence[int], plan: Plan) -> int:
        some = {number: made[number] for number in run}
        return len(await undeleting.bring_back(plan, some, folders, quota=quota))

    for start in range(0, len(numbers), STEP):
        made = await derive_kept(store, run := numbers[start : start + STEP])
        try:
            filed = [n async for n, _ in in_steps(store, BitMap(made), partial(step, made))]
        except OverQuota as error:
            raise OverQuota(f"{error} The rest is still kept: make room, and ask again.") from None
        yield sum(filed), len(run)


async def derive_kept(store: AccountStore, numbers: Iterable[int]) -> dict[int, Derived]:
    """Of those that are kept, and whose bodies can be read."""
    found = await destroyed.kept(Snapshot(store, await heads.current(store)), numbers)
    return await derive_each(store, [kept.record for kept in found.values()])

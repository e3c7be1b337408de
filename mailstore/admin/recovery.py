"""Beginning a new history, after a restore or a takeover has cut the old one short.

The commits that were lost will be numbered again. A new epoch keeps their states, their ids and all
that was cached under them from being taken for the new ones.
"""

from msgspec.structs import replace

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.ids import next_epoch
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.search.storage import manifest, tail


async def renew_epoch(store: AccountStore) -> None:
    # Message numbers are used again too, and the index may know them from the lost history.
    head = await heads.current(store)
    await tail.delete_below(store, None)
    if (await manifest.load(store)).covered > head.next_message:
        await manifest.clear(store)

    async def renew(plan: Plan) -> None:
        # `applied` can have outrun its head. Commits up to it would pass for finished.
        plan.seq = max(plan.seq, (await heads.read_head(store)).applied + 1)
        plan.head = replace(plan.head, epoch=next_epoch(plan.head))

    await commit(store, renew, bulk=True)

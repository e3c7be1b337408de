"""Beginning a new history, after a restore or a takeover has cut the old one short.

The commits that were lost will be numbered again. A new epoch keeps their states, their ids and all
that was cached under them from being taken for the new ones.
"""

from msgspec.structs import replace

from mailstore.mailbox import heads
from mailstore.mailbox.commit import commit
from mailstore.mailbox.ids import next_epoch
from mailstore.mailbox.plan import Plan
from mailstore.mailbox.worker import Mailbox
from mailstore.search import manifest, tail


async def renew_epoch(mailbox: Mailbox) -> None:
    # Message numbers are used again too, and the index may know them from the lost history.
    head = await heads.current(mailbox)
    await tail.delete_below(mailbox, None)
    if (await manifest.load(mailbox)).covered > head.next_message:
        await manifest.clear(mailbox)

    async def renew(plan: Plan) -> None:
        # `applied` can have outrun its head. Commits up to it would pass for finished.
        plan.seq = max(plan.seq, (await heads.glance(mailbox)).applied + 1)
        plan.head = replace(plan.head, epoch=next_epoch(plan.head))

    await commit(mailbox, renew, bulk=True)

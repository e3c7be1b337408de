"""Waking an account's webhooks, in the commit that gives them something to post.

The change log is their queue. A webhook that rests gets a task, which posts from this commit on
until it has caught up. One that has a task needs nothing more, however many commits follow. The
head says which events any webhook wants, so other commits read and write nothing for this.
"""

from msgspec.structs import replace

from mailstore.engines.port import Put, Write
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.values import ChangeSet
from mailstore.mail.model.webhooks import POSTING, Cursor, bits_of, types_in
from mailstore.mail.storage import webhooks
from mailstore.schema.tables.webhooks import WEBHOOKS
from mailstore.tasks import wakeups
from mailstore.tasks.rows import Task, new_task, put_task
from mailstore.tasks.runner import TERM


async def wake(plan: Plan, change: ChangeSet) -> list[Write]:
    """What to add to the commit. One that changes a webhook changes no mail, so it adds nothing."""
    wanted = plan.head.webhook_events
    if not wanted or not wanted & bits_of(happened := types_in(change)):
        return []
    hooks = await webhooks.load(plan)
    writes: list[Write] = []
    for hook in hooks.values():
        if not (hook.off or hook.task or happened.isdisjoint(hook.wanted)):
            task = new_task(POSTING, hook.id.encode())
            writes.append(await starting(plan, task))
            hooks[hook.id] = replace(hook, task=task.id, cursor=Cursor(plan.base.seq))
    return [*writes, Put(WEBHOOKS, [webhooks.row_of(hooks)])] if writes else []


async def starting(plan: Plan, task: Task) -> Put:
    """The task's row. A server starts the task once the plan is committed, here or by a command."""
    await wakeups.try_to_note(plan.engine, plan.account, task.id, plan.now + TERM)
    plan.tasks.append(task.id)
    return put_task(task)

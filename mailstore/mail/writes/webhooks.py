"""Changing an account's webhooks. Each of these operations needs a commit to itself."""

from collections.abc import Sequence

from msgspec import msgpack
from msgspec.structs import replace

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.waking import starting
from mailstore.mail.model.webhooks import POSTING, Cursor, Webhook, bits_of
from mailstore.mail.storage.webhooks import load, row_of
from mailstore.schema.tables.webhooks import WEBHOOKS
from mailstore.tasks.rows import TaskState, new_task, read_state


async def put(plan: Plan, hook: Webhook) -> None:
    _save(plan, await load(plan) | {hook.id: hook})


async def remove(plan: Plan, id: str) -> None:
    _save(plan, {hook.id: hook for hook in (await load(plan)).values() if hook.id != id})


async def restarted(plan: Plan, hook: Webhook) -> Webhook:
    """With a new task for whatever it has yet to post, which does not wait out a back-off."""
    if hook.off or hook.task is None:
        return replace(hook, task=None)
    cursor = cursor_of(hook, await read_state(plan.engine, plan.account, hook.task))
    if max(cursor.seq, cursor.end) > plan.base.seq:  # a restore has lost those commits
        cursor = Cursor(min(cursor.seq, plan.base.seq))
    task = new_task(POSTING, hook.id.encode())
    plan.write(await starting(plan, task))
    return replace(hook, task=task.id, cursor=replace(cursor, failing_since=0))


async def resume(plan: Plan) -> None:
    """After a restore, which may have brought back a webhook without its task."""
    if hooks := await load(plan):
        _save(plan, {id: await restarted(plan, hook) for id, hook in hooks.items()})


async def adopt(hooks: Sequence[Webhook], plan: Plan) -> None:
    """Those of a removed account, whose tokens have ended with it."""
    ended = {hook.id: replace(hook, off=hook.off or "revoked", task=None) for hook in hooks}
    _save(plan, ended | await load(plan))


def cursor_of(hook: Webhook, state: TaskState) -> Cursor:
    return msgpack.decode(state.checkpoint, type=Cursor) if state.checkpoint else hook.cursor


def _save(plan: Plan, hooks: dict[str, Webhook]) -> None:
    wanted = bits_of(kind for hook in hooks.values() if not hook.off for kind in hook.wanted)
    plan.put(WEBHOOKS, row_of(hooks))
    plan.head = replace(plan.head, webhook_events=wanted)

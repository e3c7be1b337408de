"""Durable tasks of no particular kind.

A task's row is written by the commit that causes it, and never changes:

    task = new_task("send", payload)
    async with runner.causing(account, task):
        await commit(store, operation)  # which calls plan.write(put_task(task))

Three things lead a worker to that row, each the fallback of the one before: the worker that made
it starts it at once; every worker walks the wake-ups; and the hourly sweep looks at every
account that has changed. Whoever comes runs it only under its lease.
"""

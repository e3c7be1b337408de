"""Durable tasks."""

from mailstore.schema.table import Table

TASKS = Table(
    name="tasks",
    comment="Work that outlives a request, written by the commit that causes it",
    partition="account",
    clustering={"id": "text"},
    values={"kind": "text", "payload": "blob"},
)

TASK_STATES = Table(
    name="task_states",
    comment="The lease, progress and outcome of each task, written by compare-and-set",
    partition="account",
    clustering={"id": "text"},
    values={
        "version": "int",
        "holder": "text",
        "due": "bigint",
        "status": "text",
        "attempts": "int",
        "done": "bigint",
        "total": "bigint",
        "checkpoint": "blob",
        "result": "blob",
        "error": "text",
    },
)

TASK_MARKS = Table(
    name="task_marks",
    comment="The ids below which the tasks of an account are all finished, and all deleted",
    partition="account",
    clustering={},
    values={"finished": "text", "swept": "text"},
)

WAKEUPS = Table(
    name="wakeups",
    comment="Tasks to look at, by minute and shard; rows expire",
    partition="bucket",
    clustering={"due": "bigint", "account": "text", "id": "text"},
    values={"present": "boolean"},
)

ALARMS = Table(
    name="alarms",
    comment="Accounts that have a timer at some second, by day and shard; rows expire",
    partition="bucket",
    clustering={"due": "bigint", "account": "text"},
    values={"present": "boolean"},
)

TASK_CLOCKS = Table(
    name="task_clocks",
    comment="When the next round is due, and how far the wake-ups have been walked",
    partition="name",
    clustering={},
    values={"moment": "bigint"},
)

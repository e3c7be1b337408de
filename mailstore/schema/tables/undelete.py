"""What it takes to bring mail back, and to undo a bulk change. Commits alone write these."""

from mailstore.schema.table import Table

DESTROYED_MAIL = Table(
    name="destroyed_mail",
    comment="The record of each destroyed message that can still be brought back",
    partition="account",
    clustering={"number": "int"},
    values={"body": "blob", "kept": "blob"},  # once erased, `kept` is empty until the body is gone
)

DESTROYED_INDEX = Table(
    name="destroyed_index",
    comment="Destroyed mail in the order of its destruction, in chunks, and its totals",
    partition="account",
    clustering={"chunk": "int"},
    values={"entries": "blob"},
)

DELETED_FOLDERS = Table(
    name="deleted_folders",
    comment="The name and place of each deleted folder that can still be brought back",
    partition="account",
    clustering={"number": "int"},
    values={"folder": "blob"},
)

TASK_EFFECTS = Table(
    name="task_effects",
    comment="What each commit of a bulk change did, for as long as it can be undone",
    partition="account",
    clustering={"task": "text", "seq": "bigint"},
    values={"effects": "blob"},
)

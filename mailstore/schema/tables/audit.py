"""The record of what admins did."""

from mailstore.schema.table import Table

ADMIN_ACTIONS = Table(
    name="admin_actions",
    comment="What admins did, by period, for the whole store and for each domain; rows expire",
    partition="period",
    clustering={"id": "text"},
    values={
        "actor": "text",
        "client": "text",
        "action": "text",
        "target": "text",
        "domain": "text",
        "detail": "text",
    },
)

"""Second factors, which are written by compare-and-set alone."""

from mailstore.schema.table import Table

FACTORS = Table(
    name="factors",
    comment="The second factors and recovery codes of each account",
    partition="account",
    clustering={"name": "text"},
    values={
        "revision": "text",
        "label": "text",
        "data": "blob",
        "created_at": "bigint",
        "used_at": "bigint",
    },
)

"""What belongs to the whole store, and is written once, by compare-and-set."""

from mailstore.schema.table import Table

SECRETS = Table(
    name="secrets",
    comment="The keys that all workers share, each made by the first that needs it",
    partition="name",
    clustering={},
    values={"secret": "blob"},
)

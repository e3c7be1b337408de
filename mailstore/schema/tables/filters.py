"""Filters. Commits alone write these."""

from mailstore.schema.table import Table

FILTERS = Table(
    name="filters",
    comment="The Sieve scripts, rules, blocked senders and vacation reply of each account",
    partition="account",
    clustering={},
    values={"filters": "blob"},
)

SIGHTINGS = Table(
    name="sightings",
    comment="Digests of what the duplicate tests of Sieve scripts have seen; rows expire",
    partition="account",
    clustering={"digest": "text"},
    values={"expires_at": "bigint"},
)

"""Writes that were accepted without a quorum."""

from mailstore.schema.table import Table

PARKED_WRITES = Table(
    name="parked_writes",
    comment="Writes that wait for a quorum, in order of acceptance",
    partition="account",
    clustering={"id": "text"},
    values={"payload": "blob"},
)

PARKED_KEYS = Table(
    name="parked_keys",
    comment="The write that was parked under each idempotency key; rows expire",
    partition="account",
    clustering={"key_hash": "blob"},
    values={"request": "blob", "id": "text"},
)

PARKED_OUTCOMES = Table(
    name="parked_outcomes",
    comment="How each write that could be parked ended, written by a commit; rows expire",
    partition="account",
    clustering={"operation": "text"},
    values={"error": "text"},
)

PARKING_NOTES = Table(
    name="parking_notes",
    comment="The accounts that had a write parked, by hour; rows expire",
    partition="hour",
    clustering={"moment": "bigint", "id": "text"},
    values={"account": "text"},
)

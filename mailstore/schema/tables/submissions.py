"""Requests to send a stored message. Commits alone write them."""

from mailstore.schema.table import Table

SUBMISSIONS = Table(
    name="submissions",
    comment="The latest requests of each account to send a stored message, as JMAP makes them",
    partition="account",
    clustering={},
    values={"submissions": "blob"},
)

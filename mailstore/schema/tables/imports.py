"""Imports that users make for themselves. `imports` is written by commits alone."""

from mailstore.schema.table import Table

IMPORTS = Table(
    name="imports",
    comment="The latest import of files that the owner of an account has uploaded; rows expire",
    partition="account",
    clustering={},
    values={"latest": "blob"},
)

"""Addresses and accounts that no other test has used."""

import secrets

from argon2 import PasswordHasher, profiles

from mailstore.accounts import domains, lifecycle
from mailstore.accounts.hashes import passwords
from mailstore.engines.port import Level
from mailstore.schema.tables import TABLES

PASSWORD = "correct horse battery staple"


def fresh_domain():
    return f"d{secrets.token_hex(6)}.example"


def fresh_address(local="ada"):
    return f"{local}@{fresh_domain()}"


async def hosted_address(engine, local="ada"):
    """For an alias, whose domain must be hosted."""
    return f"{local}@{(await domains.host_addresses(engine, fresh_domain())).name}"


def fresh_client():
    """A made-up client, from the range kept for documentation. Nothing is sent to it."""
    return f"2001:db8:{secrets.token_hex(2)}:{secrets.token_hex(2)}::1"


async def fresh_account(engine, **settings):
    return await lifecycle.create(engine, fresh_address(), **settings)


async def rows_in(engine):
    """All that a store holds, as (table, partition, row).

    It leaves out word that is gone in minutes, and the format, which the first command notes.
    """
    return {
        (table.name, partition, tuple(row))
        for table in TABLES.values()
        if table.name != "announcements"
        async for partition, row in engine.scan(table, level=Level.QUORUM)
        if (table.name, partition) != ("task_clocks", "format")
    }


def cheapen_hashes(monkeypatch):
    """For tests that try a hundred passwords."""
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))

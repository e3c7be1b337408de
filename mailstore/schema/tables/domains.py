"""Domains. `domains` is written by compare-and-set alone."""

from mailstore.schema.table import Table

DOMAINS = Table(
    name="domains",
    comment="The hosted domains, with their defaults and limits",
    partition="domain",
    clustering={},
    values={
        "revision": "text",
        "turn": "text",
        "alias_of": "text",
        "confirmed": "boolean",
        "default_quota": "bigint",
        "max_accounts": "bigint",
        "max_aliases": "bigint",
        "total_quota": "bigint",
        "daily_recipients": "bigint",
        "created_at": "bigint",
        "requires_second_factor": "boolean",
    },
)

DOMAIN_INDEX = Table(
    name="domain_index",
    comment="The accounts, aliases, groups, admins and retired addresses of each domain",
    partition="domain",
    clustering={"kind": "text", "name": "text", "holder": "text"},
    values={},
)

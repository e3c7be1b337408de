"""Where imported mail came from. Only commits write these."""

from mailstore.schema.table import Table

ORIGINS = Table(
    name="origins",
    comment="What each source of imports has brought, and as what it knew it",
    partition="account",
    clustering={"kind": "text", "source": "blob", "item": "blob"},
    values={"data": "blob"},
)

UIDLS = Table(
    name="uidls",
    comment="What POP called imported messages on their last server, in chunks",
    partition="account",
    clustering={"chunk": "int"},
    values={"data": "blob"},
)

"""Single sign-on."""

from mailstore.schema.table import Table

IDENTITY_PROVIDERS = Table(
    name="identity_providers",
    comment="The OpenID Connect provider of each domain that has one",
    partition="domain",
    clustering={},
    values={"provider": "blob"},
)

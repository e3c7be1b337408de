"""Reading the record of what admins did."""

from mailstore.accounts import audit
from mailstore.accounts.addresses import canonical_domain
from mailstore.service.admin.admins import Admin


async def page(admin: Admin, domain: str | None, before: str | None, limit: int) -> audit.Page:
    """The operator can still read the record of a domain that has been removed."""
    if admin.is_operator:
        named = None if domain is None else {canonical_domain(domain): 0}
        return await audit.page(admin.engine, named, before=before, limit=limit)
    chosen = await admin.domains() if domain is None else [await admin.domain(domain)]
    # An earlier domain of the same name may have been someone else's.
    since = {each.name: each.created_at for each in chosen}
    found = await audit.page(admin.engine, since, before=before, limit=limit)
    return found._replace(items=list(map(_without_the_operators_traces, found.items)))


def _without_the_operators_traces(entry: audit.Entry) -> audit.Entry:
    """The host's user names, and where its staff connect from, are not a customer's to know."""
    return entry if "@" in entry.actor else entry._replace(actor=audit.OPERATOR, client="")

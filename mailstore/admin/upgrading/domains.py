"""Making the domains of a store from before there were any.

The domain of an account or a catch-all is surely hosted. One that only an alias names may be the
operator's second domain, or somebody else's, as in `ann@gmail.example`. To host the second kind
would refuse all other mail to it, and to drop the first kind would lose mail. So such a domain is
left *unconfirmed*: mail that arrives for the alias is delivered, and mail from here is relayed.
"""

from dataclasses import replace

from mailstore.accounts import directory, domain_index, domains
from mailstore.accounts.addresses import domain_of
from mailstore.engines.port import Engine


async def upgrade(engine: Engine) -> None:
    accounts = await directory.all_accounts(engine)
    entries = [entry for account in accounts for entry in domain_index.entries_of(account)]
    await domain_index.add(engine, entries)
    hosted = {account.domain for account in accounts}
    hosted |= {domain_of(entry.name) for entry in entries if entry.name.startswith("@")}
    known = {domain.name for domain in await domains.all_domains(engine)}
    for name in sorted({entry.domain for entry in entries} - known):
        await domains.create(engine, replace(domains.blank(name), confirmed=name in hosted))


async def in_doubt(engine: Engine) -> dict[str, str]:
    """The aliases in unconfirmed domains, each with the address of its account."""
    return {
        alias: account.address
        for domain in await domains.all_domains(engine)
        if not domain.confirmed
        for alias, account in (await domain_index.aliases(engine, domain.name)).items()
    }

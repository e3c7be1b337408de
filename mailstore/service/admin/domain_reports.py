"""What a domain holds and uses. It costs two reads for each of the domain's accounts."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from mailstore.accounts import domain_index
from mailstore.accounts.model import Account, Domain
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Worker


@dataclass(frozen=True, slots=True, kw_only=True)
class DomainReport:
    domain: Domain
    catch_all: str | None  # the address of its account, if that may be named
    has_catch_all: bool
    alias_domains: list[str]
    admins: list[str]
    accounts: int
    aliases: int
    groups: int
    usage: int
    allotted_quota: int  # the sum of the accounts' quotas, of those that have one


async def report(
    worker: Worker, domain: Domain, may_name: Callable[[str], bool] = lambda _: True
) -> DomainReport:
    """It names only the accounts of the domains for which `may_name` holds."""
    engine, name = worker.engine, domain.name
    accounts, aliases, groups, admins, alias_domains = await asyncio.gather(
        domain_index.accounts(engine, name),
        domain_index.aliases(engine, name),
        domain_index.groups(engine, name),
        domain_index.admins(engine, name),
        domain_index.alias_domains(engine, name),
    )

    async def usage_of(account: Account) -> int:
        return (await heads.read_head(AccountStore(worker, account.id))).head.usage

    catcher = aliases.get(f"@{name}")
    return DomainReport(
        domain=domain,
        catch_all=catcher.address if catcher and may_name(catcher.domain) else None,
        has_catch_all=catcher is not None,
        alias_domains=alias_domains,
        admins=[admin.address for admin in admins if may_name(admin.domain)],
        accounts=len(accounts),
        aliases=len(aliases),
        groups=len(groups),
        usage=sum(await domain_index.for_each(accounts, usage_of)),
        allotted_quota=sum(account.quota or 0 for account in accounts),
    )

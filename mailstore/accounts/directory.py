"""Finding accounts: by id, by address, and by whom mail is for."""

from mailstore.accounts import claims, domain_index, domains, records
from mailstore.accounts.address_notes import retired
from mailstore.accounts.addresses import canonical, domain_of, in_domain, matches
from mailstore.accounts.model import Account
from mailstore.engines.fallback import falling_back
from mailstore.engines.port import Engine, Level
from mailstore.errors import InvalidRequest, NotFound


async def get(engine: Engine, account_id: str) -> Account | None:
    record = await records.load(engine, account_id)
    return record.live if record else None


async def all_accounts(engine: Engine) -> list[Account]:
    """Every account, by address."""
    accounts = [record.live async for record in records.scan(engine) if record.live]
    return sorted(accounts, key=lambda account: account.address)


async def find(engine: Engine, address: str) -> Account:
    """The account that an operator means by its address or one of its aliases."""
    address = canonical(address)
    if account := await holder(engine, address):
        return account
    raise NotFound(f"There is no account {address}. To make it: mailstore account add {address}")


async def resolve(engine: Engine, recipient: str, likely: str | None = None) -> Account | None:
    """The account that takes mail for `recipient`. A suspended one does, an empty group not.

    No two accounts list one address. So if the `likely` one lists it, its claim need not be read.
    """
    account = await get(engine, likely) if likely else None
    if not (account and lists(account, recipient)):
        account = await _addressed(engine, recipient)
    return None if account and account.is_group and not account.forward_to else account


def lists(account: Account, recipient: str) -> bool:
    """Whether it has that very address, which no other match can beat."""
    candidates = matches(recipient)
    return len(candidates) > 1 and candidates[0] in account.addresses


async def _addressed(engine: Engine, recipient: str) -> Account | None:
    if not (candidates := matches(recipient)):
        return None
    *named, catch_all = candidates
    if account := await _first_holder(engine, named):
        return account
    domain = await domains.get(engine, domain_of(catch_all))
    if domain and domain.alias_of:
        *named, catch_all = (in_domain(each, domain.alias_of) for each in candidates)
        if account := await _first_holder(engine, named):
            return account
    account = await holder(engine, catch_all)
    if domain and not account:
        account = await _catcher_in_a_move(engine, catch_all)
    return None if account and await retired.includes_any(engine, named) else account


async def resolve_outgoing(engine: Engine, recipient: str) -> Account | None:
    """As `resolve`, for mail that is sent from here.

    An alias that an earlier release let into somebody else's domain captures none of it.
    """
    if (account := await resolve(engine, recipient)) is None:
        return None
    name = domain_of(matches(recipient)[0])
    return account if account.domain == name or await domains.is_hosted(engine, name) else None


async def may_send_as(engine: Engine, account: Account, sender: str) -> bool:
    """One may send as any address whose replies would come back to one.

    So the owner of `@domain` cannot pose as another account in that domain.
    """
    try:
        sender = canonical(sender)
    except InvalidRequest:
        return False
    if sender in account.addresses:
        return True
    recipient = await resolve(engine, sender)
    return recipient is not None and recipient.id == account.id


async def unmirrored(engine: Engine, address: str) -> str:
    """The address that one in an alias domain stands for. Anything else stands for itself."""
    try:
        spelled = canonical(address)
    except InvalidRequest:
        return address
    domain = await domains.get(engine, domain_of(spelled))
    return in_domain(spelled, domain.alias_of) if domain and domain.alias_of else address


async def mirrored(engine: Engine, account: Account, lowest: Level) -> list[str]:
    """The twins that the account's addresses and catch-alls have in alias domains."""
    twins = []
    for name in dict.fromkeys(map(domain_of, account.addresses)):
        for entry in await domain_index.unchecked(engine, name, "alias domain", lowest):
            mirror = await domains.get(falling_back(engine, lowest), entry.name)
            if mirror and mirror.alias_of == name:
                own = (each for each in account.addresses if domain_of(each) == name)
                twins += [in_domain(each, mirror.name) for each in own]
    return twins


async def with_mirrored(engine: Engine, account: Account, lowest: Level) -> tuple[str, ...]:
    return (*account.addresses, *await mirrored(engine, account, lowest))


async def holder(engine: Engine, address: str) -> Account | None:
    """The account that has exactly this canonical address or alias."""
    claim = await claims.load(engine, address)
    account = await get(engine, claim.account_id) if claim else None
    return account if account and address in account.addresses else None


async def _catcher_in_a_move(engine: Engine, catch_all: str) -> Account | None:
    """The heir. If there is none, a move may have ended since the holder was looked for."""
    for entry in await domain_index.unchecked(engine, domain_of(catch_all), "heir"):
        if heir := await get(engine, entry.holder):
            return heir
    return await holder(engine, catch_all)


async def _first_holder(engine: Engine, addresses: list[str]) -> Account | None:
    for address in addresses:
        if account := await holder(engine, address):
            return account
    return None

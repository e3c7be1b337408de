"""Choosing a password by an invitation or reset link.

A link opens no session. Its user signs in afterwards like anyone else, so it is no way round a
second factor.
"""

from mailstore.accounts import audit, directory, shares
from mailstore.accounts.model import Account
from mailstore.accounts.sign_in import links
from mailstore.accounts.sign_in.links import Link
from mailstore.engines.port import Engine
from mailstore.errors import Forbidden, Unauthorized
from mailstore.service import failed_sign_ins
from mailstore.service.core import Service
from mailstore.service.sessions import SUSPENDED


async def check(service: Service, secret: str, *, client: str) -> Link:
    """This spends nothing, so a scanner that opens the links in mail does no harm."""
    engine = service.worker.engine
    with failed_sign_ins.noted("rest", client):
        link = await links.verify(engine, secret)
        if link.made_by and not await _manages(engine, link.made_by, link.account):
            raise Unauthorized(links.BAD_LINK)
        if link.account.suspended:
            raise Forbidden(SUSPENDED)
    return link


async def use(service: Service, secret: str, password: str, *, client: str) -> None:
    engine, link = service.worker.engine, await check(service, secret, client=client)
    address = link.account.address
    with service.grants.changing(link.account.id):
        await links.use(engine, link, password)
    await audit.record(engine, audit.Actor(address, client), "link.use", address, link.kind)


async def _manages(engine: Engine, maker_id: str, account: Account) -> bool:
    """Else a domain's admin could keep a link, and take the account after losing the right."""
    maker, domains = await directory.get(engine, maker_id), await shares.reach_of(engine, account)
    return maker is not None and not maker.suspended and domains <= set(maker.administers)

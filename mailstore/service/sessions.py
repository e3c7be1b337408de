"""Signing in and out. `client` is the caller's network address."""

from mailstore.accounts import tokens
from mailstore.accounts.model import Token
from mailstore.accounts.signing_in import check_password
from mailstore.accounts.tokens import handle_of as handle_of
from mailstore.errors import Forbidden, Unauthorized
from mailstore.mail.model.ids import Ids, seq_of
from mailstore.mail.storage import heads, levels
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access, Actor
from mailstore.service.consistency import Consistency
from mailstore.service.core import Service

BAD_TOKEN = "The token is wrong, has expired or was revoked."


async def with_token(
    service: Service, secret: str, consistency: Consistency, *, to_write: bool, afresh: bool = False
) -> Access:
    """`to_write` says at which of the two levels a store without a quorum may vouch for it.

    With `afresh`, the token is looked up even if this worker has just verified it.
    """
    level = consistency.writes if to_write else consistency.reads
    grant = await service.grants.verify(secret, level, afresh=afresh)
    if grant is None:
        raise Unauthorized(BAD_TOKEN)
    account = grant.account
    if account.suspended:
        raise Unauthorized("This account is suspended.")
    store = levels.to_read(service.worker, account.id, level)
    if consistency.min_state is not None:
        seq_of(consistency.min_state, await heads.current(store))
    actor, epoch = Actor(account, grant.token, secret), await _epoch(store)
    return Access(
        service, actor, account, grant.token.scopes, consistency, epoch, Ids(account.id, epoch)
    )


async def still_holds(access: Access) -> bool:
    """For a long connection to ask now and then. Mostly it is answered from memory."""
    grant = await access.service.grants.verify(access.actor.secret, access.consistency.reads)
    return grant is not None and not grant.account.suspended


async def open_session(
    service: Service, address: str, password: str, *, name: str, client: str
) -> tuple[str, Token]:
    """A token with every scope, and its secret."""
    engine = service.worker.engine
    account = await check_password(engine, address, password, client=client)
    if account is None:
        raise Unauthorized("The address or the password is wrong.")
    if account.suspended:
        raise Forbidden("This account is suspended.")
    return await tokens.open_session(engine, account, name=name, client=client)


async def end_session(service: Service, handle: str) -> bool:
    """Whether there was one. It waits in no queue, so nothing stands in the way of signing out."""
    with service.grants.changing(tokens.account_of(handle)):
        return await tokens.end_session(service.worker.engine, handle)


async def _epoch(store: AccountStore) -> str:
    """It changes only while the servers are stopped, so any head that was seen will do."""
    if known := store.worker.recall(store.account):
        return known.head.epoch
    row = await heads.read_head(store)
    if row.is_applied and not row.head.removed:
        store.worker.remember(store.account, row.head, {})
    return row.head.epoch

"""Signing in and out. `client` is the caller's network address."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from mailstore.accounts import directory, shares, tokens
from mailstore.accounts.credentials import Bearer
from mailstore.accounts.factors import codes
from mailstore.accounts.model import ALL_SCOPES, Account, Proof, Token
from mailstore.accounts.shares import Delegation, SharedMailbox
from mailstore.accounts.sign_in import history
from mailstore.accounts.sign_in.guessing import check_password
from mailstore.accounts.tokens import Grant
from mailstore.accounts.tokens import handle_of as handle_of
from mailstore.engines.fallback import falling_back
from mailstore.engines.port import Level
from mailstore.errors import EnrolmentRequired, Forbidden, SecondFactorRequired, Unauthorized
from mailstore.mail.model.ids import Ids, seq_of
from mailstore.mail.storage import heads, levels
from mailstore.mail.storage.worker import AccountStore
from mailstore.service import failed_sign_ins
from mailstore.service.access import Access, Actor
from mailstore.service.consistency import Consistency
from mailstore.service.core import Service

BAD_TOKEN = "The token is wrong, has expired or was revoked."
BAD_PASSWORD = "The address or the password is wrong."
SUSPENDED = "This account is suspended."
MUST_ENROL = "This domain requires a second factor. Add one first."


async def with_token(
    service: Service,
    secret: str,
    consistency: Consistency,
    *,
    to_write: bool,
    afresh: bool = False,
    enrolling: bool = False,
) -> Access:
    """`to_write` says at which of the two levels a store without a quorum may vouch for it.

    With `afresh`, the token is looked up even if this worker has just verified it. With
    `enrolling`, it may be a session that can do nothing but add a second factor.
    """
    level = consistency.writes if to_write else consistency.reads
    grant = await grant_of(service, secret, level, afresh=afresh, enrolling=enrolling)
    actor = Actor(grant.account, Bearer(grant.account.id, secret, grant.token))
    return await access_of(service, actor, consistency, level)


async def grant_of(
    service: Service, secret: str, level: Level, *, afresh: bool, enrolling: bool = False
) -> Grant:
    usable = await service.grants.verify(secret, level, afresh=afresh)
    engine = falling_back(service.worker.engine, level)
    if (grant := usable or await tokens.verify(engine, secret, enrolling=True)) is None:
        raise Unauthorized(BAD_TOKEN)
    if grant.account.suspended:
        raise Unauthorized(SUSPENDED)
    if not (usable or enrolling):
        raise EnrolmentRequired(MUST_ENROL)
    return grant


async def access_of(
    service: Service,
    actor: Actor,
    consistency: Consistency,
    level: Level,
    mailbox: SharedMailbox | None = None,
) -> Access:
    """For one whose credential has just been verified, by default in their own mailbox."""
    account, share = (mailbox.account, mailbox.rights) if mailbox else (actor.account, None)
    credential = actor.credential
    store = levels.to_read(service.worker, account.id, level)
    if consistency.min_state is not None:
        seq_of(consistency.min_state, await heads.current(store))
    rights = credential.token.scopes if isinstance(credential, Bearer) else ALL_SCOPES
    epoch = await _epoch(store)
    return Access(
        service, actor, account, rights, consistency, epoch, Ids(account.id, epoch), share
    )


async def renewed(access: Access) -> Access | None:
    """With the account's present quota, addresses and rights, or None if the access has ended.

    A long connection asks before each command. An owner is mostly answered from memory.
    """
    credential, level = access.actor.credential, access.consistency.reads
    account = await access.service.grants.account_of(credential, level)
    if account is None:
        return None
    if access.share:
        engine, actor = access.service.worker.engine, Actor(account, credential)
        now = await shares.mailbox_of(engine, Delegation(access.account.id, account.id), level)
        return replace(access, actor=actor, account=now.account, share=now.rights) if now else None
    if account is access.account:
        return access
    return replace(access, actor=Actor(account, credential), account=account)


async def still_holds(access: Access) -> bool:
    return await renewed(access) is not None


async def until_revoked(access: Access) -> None:
    """Returns a moment after the access has ended. The wait costs the store nothing."""
    with watching(access) as ends:
        waits = [asyncio.ensure_future(end.wait()) for end in ends]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()


@contextmanager
def watching(access: Access) -> Iterator[list[asyncio.Event]]:
    """Gives events, of which one is set once the credential or the share has ended."""
    revocations, level = access.service.revocations, access.consistency.reads
    with ExitStack() as stack:
        yield [stack.enter_context(revocations.watching(each, level)) for each in access.stands_on]


async def open_session(
    service: Service, address: str, password: str, *, name: str, client: str, code: str = ""
) -> tuple[str, Token]:
    """`code` is looked at only if the account has a second factor, and the password is right."""
    account = await password_step(service, address, password, client=client)
    proof: Proof = "password"
    if account.factors:
        if not code.strip():
            raise SecondFactorRequired(
                "This account needs its second factor.", account.factor_kinds
            )
        with failed_sign_ins.noted("rest", client, account.address):
            proof = await codes.check(service.worker.engine, account, code, client=client)
    return await open_proved(service, account, proof, name=name, client=client)


async def password_step(service: Service, address: str, password: str, *, client: str) -> Account:
    """Opens nothing and stores nothing, so the request for a second step repeats the password."""
    engine = service.worker.engine
    with failed_sign_ins.noted("rest", client, address):
        address = await directory.unmirrored(engine, address)
        account = await check_password(engine, address, password, client=client)
        if account is None:
            raise Unauthorized(BAD_PASSWORD)
        if account.suspended:
            raise Forbidden(SUSPENDED)
    return account


async def open_proved(
    service: Service, account: Account, proof: Proof, *, name: str, client: str
) -> tuple[str, Token]:
    """A session for one who has just shown who they are, and its secret."""
    if account.suspended:
        raise Forbidden(SUSPENDED)
    if account.is_group:
        raise Forbidden(f"{account.address} is a group, and nobody signs in to one.")
    engine = service.worker.engine
    secret, token = await tokens.open_session(
        engine, account, name=name, client=client, proof=proof
    )
    await history.note_session(engine, account, token)
    return secret, token


async def end_session(service: Service, handle: str) -> bool:
    """Whether there was one. It waits in no queue, so nothing stands in the way of signing out."""
    with service.grants.changing(tokens.account_of(handle)):
        return await tokens.end_session(service.worker.engine, handle)


async def _epoch(store: AccountStore) -> str:
    """It changes only while the servers are stopped, so any head that was seen will do."""
    if known := store.worker.recall(store.account):
        return known.head.epoch
    row = await heads.read_head(store)
    if row.is_applied and not row.head.removed and row.head.format == store.format:
        store.worker.remember(store.account, row.head, {})
    return row.head.epoch

"""Asking again who someone is, before a change that would outlast their session.

A session is *fresh* for a few minutes after its user has signed in, or has confirmed who they are.
So a stolen cookie or an unlocked screen is not enough to make a lasting way in.
"""

from mailstore.accounts import tokens
from mailstore.accounts.credentials import Bearer
from mailstore.accounts.factors import codes
from mailstore.accounts.model import Account, Proof, Token
from mailstore.accounts.sign_in.guessing import check_password
from mailstore.errors import ConfirmationRequired, Forbidden, Unauthorized, WrongCode
from mailstore.mail.storage.worker import AccountStore
from mailstore.service import failed_sign_ins
from mailstore.service.access import Access
from mailstore.service.core import Service
from mailstore.service.operations import writing

_ENDED = "The session has ended."


async def require(access: Access) -> Bearer:
    session = access.require_session()
    if not session.token.is_fresh:  # as this worker remembers it; another may have renewed it
        grant = await tokens.verify(access.service.worker.engine, session.secret, enrolling=True)
        if grant is None:
            raise Unauthorized(_ENDED)
        require_of(grant.account, grant.token)
    return session


def require_of(account: Account, session: Token) -> None:
    """For a session that has just been read from the store."""
    if not session.is_fresh:
        raise ConfirmationRequired(
            "This needs a fresh session. Confirm who you are, or sign in again.",
            ways_to_confirm(account, session),
        )


def ways_to_confirm(account: Account, session: Token) -> list[Proof]:
    ways: list[Proof] = [*account.factor_kinds]
    if account.password_hash and not account.factors:
        ways.append("password")
    return [*ways, "oidc"] if session.proof == "oidc" else ways


@writing()
async def confirm_with_password(
    access: Access, store: AccountStore, password: str, *, client: str
) -> None:
    access.require_session()
    account = access.actor.account
    if account.factors:
        raise Forbidden("This account has a second factor, so confirm with that.")
    with failed_sign_ins.noted("rest", client, account.address):
        found = await check_password(store.engine, account.address, password, client=client)
    if found is None or found.id != account.id:
        failed_sign_ins.note("rest", client, account.address)
        raise Forbidden("The password is wrong.")
    await renew(access)


@writing()
async def confirm_with_code(access: Access, store: AccountStore, code: str, *, client: str) -> None:
    access.require_session()
    account = access.actor.account
    try:
        with failed_sign_ins.noted("rest", client, account.address):
            await codes.check(store.engine, account, code, client=client)
    except WrongCode as wrong:  # a 401 would say that the session has ended
        raise Forbidden(str(wrong)) from None
    await renew(access)


async def renew(access: Access) -> None:
    """For one who has just proved again that they are the actor."""
    await renew_session(access.service, access.actor.account, access.require_session().token.id)


async def renew_session(service: Service, account: Account, session_id: str) -> None:
    engine = service.worker.engine
    for token in await tokens.tokens_of(engine, account):
        if token.is_session and token.id == session_id:
            with service.grants.changing(account.id):
                return await tokens.note_confirmation(engine, account.id, token)
    raise Unauthorized(_ENDED)

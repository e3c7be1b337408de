"""One's own webhooks.

A webhook reads in the right of a token, and ends with it. So it tells nothing that its maker could
not read, and for no longer. A token's webhooks stand on that token, which sees no others. A session
sees them all, and since it lasts only a month, each that it makes is given a token of its own.
"""

import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace as with_fields
from typing import TypedDict, Unpack

from msgspec.structs import replace

from mailstore.accounts import limits, tokens
from mailstore.accounts.credentials import Bearer
from mailstore.accounts.limits import Allowance
from mailstore.accounts.model import DAY, Scope, Token
from mailstore.connections.outbound import checked_url
from mailstore.engines.fallback import falling_back
from mailstore.errors import (
    Forbidden,
    MailstoreError,
    NotFound,
    OutcomeUnknown,
    TooLarge,
    Unauthorized,
)
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.ids import missing
from mailstore.mail.model.values import Head
from mailstore.mail.model.webhooks import MAX_WEBHOOKS, Attempt, EventType, Webhook
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import webhooks as stored
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import webhooks
from mailstore.service.access import Access
from mailstore.service.delivery.signing import secret_of as secret_of
from mailstore.service.operations import reading, writing
from mailstore.service.posting import notices
from mailstore.service.sessions import BAD_TOKEN
from mailstore.service.sign_in import freshness

# Each may cause a request and a notice, and a notice does not wait for room in the mailbox.
_CHANGES = Allowance(
    name="webhook changes",
    limit=100,
    window=DAY,
    refusal="Webhooks may be added or changed 100 times a day.",
)


class Settings(TypedDict, total=False):
    url: str
    events: tuple[EventType, ...]
    summaries: bool


@reading(Scope.READ)
async def list_webhooks(access: Access, store: AccountStore) -> tuple[list[Webhook], Head]:
    hooks, head = await read(store, stored.load)
    return await _as_shown(access, store, list(hooks.values())), head


@reading(Scope.READ)
async def get(access: Access, store: AccountStore, id: str) -> tuple[Webhook, Head]:
    return await _get(access, store, id)


@reading(Scope.READ)
async def attempts(access: Access, store: AccountStore, id: str) -> tuple[list[Attempt], Head]:
    hook, head = await _get(access, store, id)
    return await stored.attempts(store, hook.id), head


@writing(Scope.READ, Scope.MODIFY)
async def add(
    access: Access,
    store: AccountStore,
    *,
    url: str,
    events: tuple[EventType, ...],
    summaries: bool,
    enabled: bool,
    once: IdempotencyKey | None = None,
) -> tuple[Webhook, Head]:
    checked_url(url, access.service.webhook_networks)
    await _require_fresh_if_session(access)
    await limits.take(store.engine, _CHANGES, store.account)
    id = secrets.token_hex(8)
    async with _token_for(access, store, id) as token:
        hook = Webhook(
            id=id,
            url=url,
            events=events,
            summaries=summaries,
            key=secrets.token_bytes(32),
            created_at=int(time.time()),
            token=token.id,
            owns_token=_caller(access).is_session,
            off=None if enabled else "asked",
        )

        async def add(plan: Plan) -> str:
            if sum(not each.push for each in (await stored.load(plan)).values()) >= MAX_WEBHOOKS:
                raise TooLarge(f"An account may have at most {MAX_WEBHOOKS} webhooks.")
            await webhooks.put(plan, hook)
            if enabled:
                await notices.leave(plan, hook, "on")
            return id

        made, head = await _commit(access, store, add, once)
    return (await _get(access, store, made))[0], head


@writing(Scope.READ, Scope.MODIFY)
async def change(
    access: Access,
    store: AccountStore,
    id: str,
    *,
    enabled: bool | None = None,
    once: IdempotencyKey | None = None,
    **settings: Unpack[Settings],
) -> tuple[Webhook, Head]:
    """A session gives it a new token by switching it on after its token has ended.

    It does so too by giving a token's webhook another URL. Otherwise a stolen session could leave
    a URL of its own on a token of the operator's, which a new password does not end.
    """
    shown, _ = await _get(access, store, id)
    if "url" in settings:
        checked_url(settings["url"], access.service.webhook_networks)
    if "url" in settings or (enabled and shown.off):
        await _require_fresh_if_session(access)
    if enabled is not False:  # nothing stands in the way of switching off
        await limits.take(store.engine, _CHANGES, store.account)

    has_ended = shown.token not in await _holding(access, store)
    takes_over = _caller(access).is_session and "url" in settings and not shown.owns_token

    async def change(plan: Plan, token: Token | None = None) -> str:
        old = await _find(access, plan, id)
        new = replace(old, **settings)
        if token:
            new = replace(
                new, token=token.id, owns_token=True, task=None if has_ended else old.task
            )
        if enabled is not None:
            new = replace(new, off=None if enabled else "asked")
        elif shown.off == "revoked" and shown.token == old.token:
            new = replace(new, off="revoked")
        await webhooks.put(plan, await webhooks.restarted(plan, new))
        tells_more = token or old.off or new.url != old.url or new.summaries > old.summaries
        if tells_more and not new.off:
            await notices.leave(plan, new, "on")
        return id

    if (enabled and has_ended) or (takes_over and not has_ended):
        async with _token_for(access, store, id) as token:
            _, head = await _commit(access, store, lambda plan: change(plan, token), once)
    else:
        _, head = await _commit(access, store, change, once)
    return (await _get(access, store, id))[0], head


@writing(Scope.READ, Scope.MODIFY)
async def remove(
    access: Access, store: AccountStore, id: str, *, once: IdempotencyKey | None = None
) -> Head:
    async def remove(plan: Plan) -> str:
        hook = await _find(access, plan, id)
        await webhooks.remove(plan, id)
        return hook.token if hook.owns_token else ""

    own_token, head = await _commit(access, store, remove, once)
    await stored.forget_attempts(store, id)
    if own_token:
        with suppress(NotFound):
            await tokens.revoke(store.engine, access.account, own_token)
    return head


async def _commit(
    access: Access,
    store: AccountStore,
    operation: Callable[[Plan], Awaitable[str]],
    once: IdempotencyKey | None,
) -> tuple[str, Head]:
    """A receipt holds only an id, and answers only the caller who made it."""
    if once:
        request = once.request + _caller(access).id.encode()
        once = with_fields(once, request=request, result_type=str)
    return await commit(store, operation, once=once, bulk=True)


@asynccontextmanager
async def _token_for(access: Access, store: AccountStore, id: str) -> AsyncIterator[Token]:
    """A session's is made here, and revoked again unless the webhook has taken it."""
    caller, engine, account = _caller(access), store.engine, access.account
    if caller.id not in await _holding(access, store):  # a worker remembers a token for a moment
        raise Unauthorized(BAD_TOKEN)
    if not caller.is_session:
        yield caller
        return
    name = f"Webhook {id}"
    _, token = await tokens.issue(engine, account, name=name, scopes=[Scope.READ], session=caller)
    is_settled = True
    try:
        yield token
    except OutcomeUnknown:
        is_settled = False
        raise
    finally:
        if is_settled:
            with suppress(MailstoreError):  # nobody has its secret, so it is only untidy
                hooks, _ = await read(store, stored.load)
                if id not in hooks or hooks[id].token != token.id:
                    await tokens.revoke(engine, account, token.id)


async def _get(access: Access, store: AccountStore, id: str) -> tuple[Webhook, Head]:
    hook, head = await read(store, lambda snapshot: _find(access, snapshot, id))
    return (await _as_shown(access, store, [hook]))[0], head


async def _find(access: Access, snapshot: Snapshot, id: str) -> Webhook:
    hook = (await stored.load(snapshot)).get(id)
    if hook is None or not _may_see(access, hook):
        raise missing("webhook", id)
    return hook


async def _as_shown(access: Access, store: AccountStore, hooks: Sequence[Webhook]) -> list[Webhook]:
    """One whose token has ended is off from that moment, though only its next event records it."""
    holding = await _holding(access, store) if hooks else set()
    return [
        hook if hook.off or hook.token in holding else replace(hook, off="revoked")
        for hook in hooks
        if _may_see(access, hook)
    ]


async def _holding(access: Access, store: AccountStore) -> set[str]:
    engine = falling_back(store.engine, store.level)
    return {token.id for token in await tokens.tokens_of(engine, access.account)}


async def _require_fresh_if_session(access: Access) -> None:
    """A session's webhook has a token of its own, and so outlasts the session."""
    if _caller(access).is_session:
        await freshness.require(access)


def _may_see(access: Access, hook: Webhook) -> bool:
    caller = _caller(access)
    return not hook.push and (caller.is_session or caller.id == hook.token)


def _caller(access: Access) -> Token:
    if not isinstance(credential := access.actor.credential, Bearer):
        raise Forbidden("This needs a token or a session.")
    return credential.token

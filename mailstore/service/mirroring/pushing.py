"""Push subscriptions (RFC 8620 section 7.2), which are kept and posted to as webhooks are.

One belongs to the credential that made it: no other sees it, and it ends with that.
"""

import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TypedDict, Unpack

import http_ece
import orjson
from cryptography.hazmat.primitives.asymmetric import ec
from msgspec.structs import replace

from mailstore.accounts import limits
from mailstore.accounts.limits import Allowance
from mailstore.accounts.model import DAY, Scope
from mailstore.accounts.sign_in import history as sign_ins
from mailstore.connections.outbound import Guard, Unreachable, checked_url
from mailstore.errors import InvalidRequest, TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.ids import missing
from mailstore.mail.model.values import Head
from mailstore.mail.model.webhooks import Push, Webhook
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import webhooks as stored
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import webhooks
from mailstore.service.access import Access
from mailstore.service.mirroring import states
from mailstore.service.operations import reading, writing

MAX_SUBSCRIPTIONS = 20
LONGEST = 14 * DAY
_KEPT_FOR_A_DEVICE = DAY  # by a push service, while the device is away
_ADDED = Allowance(
    name="push subscriptions",
    limit=100,
    window=DAY,
    refusal="An account may add 100 push subscriptions a day.",
)

Request = tuple[Mapping[str, str], bytes]  # headers and body


class Settings(TypedDict, total=False):
    code: str  # that was posted to the URL
    expires_at: int | None
    types: tuple[str, ...] | None


@reading(Scope.READ)
async def subscriptions(access: Access, store: AccountStore) -> list[Webhook]:
    hooks, _ = await read(store, stored.load)
    return [hook for hook in hooks.values() if _is_own(access, hook)]


@writing(Scope.READ)
async def subscribe(
    access: Access,
    store: AccountStore,
    url: str,
    device: str,
    keys: tuple[bytes, bytes] | None,
    types: tuple[str, ...] | None,
    expires_at: int | None,
) -> Webhook:
    """Nothing is posted to it but its code, until the client has given that back."""
    checked_url(url, access.service.webhook_networks)
    push = Push(device, secrets.token_hex(16), _expiry(expires_at), types, keys)
    id = f"p{secrets.token_hex(8)}"
    greeting = {
        "@type": "PushVerification",
        "pushSubscriptionId": id,
        "verificationCode": push.code,
    }
    try:
        verification = _request(push, greeting)
    except (ValueError, http_ece.ECEException):
        raise InvalidRequest("The keys are not those of RFC 8291.") from None
    await limits.take(store.engine, _ADDED, store.account)
    holding = await sign_ins.holding(store.engine, access.account)
    hook = Webhook(
        id=id,
        url=url,
        events=(),
        summaries=False,
        key=b"",
        created_at=int(time.time()),
        token=sign_ins.id_of(access.actor.credential),
        owns_token=False,
        off="asked",
        push=push,
    )

    async def operation(plan: Plan) -> None:
        others = [each for each in (await stored.load(plan)).values() if each.push]
        ended = [each for each in others if each.has_expired or each.token not in holding]
        if len(others) - len(ended) >= MAX_SUBSCRIPTIONS:
            raise TooLarge(f"An account may have at most {MAX_SUBSCRIPTIONS} push subscriptions.")
        for each in ended:
            await webhooks.remove(plan, each.id)
        await webhooks.put(plan, hook)

    await commit(store, operation, bulk=True)
    store.worker.spawn(_verify(access.service.guard, url, verification))
    return hook


@writing(Scope.READ)
async def change(
    access: Access, store: AccountStore, id: str, **settings: Unpack[Settings]
) -> Webhook:
    async def operation(plan: Plan) -> Webhook:
        hook, push = await _find(access, plan, id)
        if "code" in settings:
            if not secrets.compare_digest(settings["code"].encode(), push.code.encode()):
                raise InvalidRequest("That is not the code that was posted to the URL.")
            hook = replace(hook, off=None)
        if "expires_at" in settings:
            push = replace(push, expires_at=_expiry(settings["expires_at"]))
        hook = replace(hook, push=replace(push, types=settings.get("types", push.types)))
        await webhooks.put(plan, hook)
        return hook

    hook, _ = await commit(store, operation, bulk=True)
    return hook


@writing(Scope.READ)
async def unsubscribe(access: Access, store: AccountStore, id: str) -> None:
    await commit(store, partial(_remove, access, id), bulk=True)
    await stored.forget_attempts(store, id)


async def state_change(store: AccountStore, push: Push, since: str, head: Head) -> Request | None:
    """None if nothing has changed that the device wants to hear of."""
    wanted = states.TYPES if push.types is None else frozenset(push.types)
    changed = await states.changed_between(store, since, head, wanted)
    told = {"@type": "StateChange", "changed": {store.account: changed}}
    return _request(push, told) if changed else None


async def _remove(access: Access, id: str, plan: Plan) -> None:
    await _find(access, plan, id)
    await webhooks.remove(plan, id)


async def _find(access: Access, plan: Plan, id: str) -> tuple[Webhook, Push]:
    hook = (await stored.load(plan)).get(id)
    if not (hook and hook.push and _is_own(access, hook)):
        raise missing("push subscription", id)
    return hook, hook.push


def _is_own(access: Access, hook: Webhook) -> bool:
    is_live = hook.push is not None and not hook.has_expired and hook.off in (None, "asked")
    return is_live and hook.token == sign_ins.id_of(access.actor.credential)


def _expiry(wanted: int | None) -> int:
    latest = int(time.time()) + LONGEST
    return latest if wanted is None else min(wanted, latest)


def _request(push: Push, content: Mapping[str, object]) -> Request:
    """RFC 8030 section 5, and with keys RFC 8291."""
    headers = {"content-type": "application/json", "ttl": str(_KEPT_FOR_A_DEVICE)}
    body = orjson.dumps(content)
    if push.keys is None:
        return headers, body
    public_key, secret = push.keys
    ours = ec.generate_private_key(ec.SECP256R1())
    sealed = http_ece.encrypt(body, private_key=ours, dh=public_key, auth_secret=secret)
    return headers | {"content-encoding": "aes128gcm"}, sealed


async def _verify(guard: Guard, url: str, request: Request) -> None:
    with suppress(Unreachable):  # the client never gets its code, and subscribes again
        async with guard.places:
            await guard.post(url, *request)

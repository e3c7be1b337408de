"""The type PushSubscription (RFC 8620 section 7.2), which has no account and no state."""

from base64 import urlsafe_b64decode
from functools import partial
from typing import Annotated

import msgspec

from mailstore.errors import InvalidRequest
from mailstore.jmap.call import Call
from mailstore.jmap.errors import Json, MethodError, invalid_properties, not_found
from mailstore.jmap.standard import getting
from mailstore.jmap.standard.patches import changes_in
from mailstore.jmap.standard.setting import Outcome, Set
from mailstore.jmap.values import Date, Shape, arguments_as, properties_as, seconds, utc_date
from mailstore.mail.model.webhooks import Webhook
from mailstore.service.mirroring import pushing

_SETTABLE = ("verificationCode", "expires", "types")

_Short = Annotated[str, msgspec.Meta(max_length=255)]


class _Keys(Shape):
    p256dh: _Short
    auth: _Short


class _Settings(Shape):
    verification_code: str | None = None
    expires: Date | None = None
    types: Annotated[tuple[_Short, ...], msgspec.Meta(max_length=50)] | None = None


class _New(_Settings, kw_only=True):
    device_client_id: _Short
    url: str
    keys: _Keys | None = None


async def get(call: Call, arguments: Json) -> Json:
    get = arguments_as(getting.Get, arguments)
    if {"url", "keys"}.intersection(get.properties or ()):
        raise MethodError("forbidden", "A subscription's URL and keys are never given out.")
    found = getting.from_all(call, get, ("id", "deviceClientId", *_SETTABLE), await _load(call), "")
    del found["state"]
    return found


async def set_(call: Call, arguments: Json) -> Json:
    given, outcome = arguments_as(Set, arguments), Outcome(call)
    await outcome.create_each(given.create, partial(_create, call))
    await outcome.update_each(given.updates(call), partial(_update, call))
    await outcome.destroy_each(given.destroys(call), partial(pushing.unsubscribe, call.access))
    return outcome.response()


async def _load(call: Call) -> dict[str, Json]:
    return {hook.id: _describe(hook) for hook in await pushing.subscriptions(call.access)}


def _describe(hook: Webhook) -> Json:
    assert hook.push
    return {
        "id": hook.id,
        "deviceClientId": hook.push.device,
        "verificationCode": None if hook.off else hook.push.code,
        "expires": utc_date(hook.push.expires_at),
        "types": hook.push.types and list(hook.push.types),
    }


async def _create(call: Call, properties: Json) -> Json:
    new = properties_as(_New, properties)
    if new.verification_code is not None:
        raise invalid_properties("The code is posted to the URL first.", "verificationCode")
    try:
        keys = (_bytes(new.keys.p256dh), _bytes(new.keys.auth)) if new.keys else None
        hook = await pushing.subscribe(
            call.access, new.url, new.device_client_id, keys, new.types, seconds(new.expires)
        )
    except InvalidRequest as error:
        raise invalid_properties(str(error), "url", *["keys"] * bool(new.keys)) from None
    return _describe(hook)


async def _update(call: Call, id: str, patch: Json) -> Json | None:
    if (old := (await _load(call)).get(id)) is None:
        raise not_found()
    changed = changes_in(patch, old, _SETTABLE)
    given, settings = properties_as(_Settings, changed), pushing.Settings()
    if given.verification_code is not None:
        settings["code"] = given.verification_code
    if "expires" in changed:
        settings["expires_at"] = seconds(given.expires)
    if "types" in changed:
        settings["types"] = given.types
    try:
        new = _describe(await pushing.change(call.access, id, **settings))
    except InvalidRequest as error:
        raise invalid_properties(str(error), "verificationCode") from None
    return {"expires": new["expires"]} if "expires" in changed else None


def _bytes(text: str) -> bytes:
    try:
        return urlsafe_b64decode(text + "==")
    except ValueError:
        raise invalid_properties("A key is in URL-safe base64.", "keys") from None

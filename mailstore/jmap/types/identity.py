"""The type Identity (RFC 8621 section 6)."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import msgspec

from mailstore.accounts.model import Scope
from mailstore.errors import Forbidden
from mailstore.jmap.call import Call
from mailstore.jmap.errors import Json, SetError
from mailstore.jmap.standard.lists import ShortList
from mailstore.jmap.standard.patches import changes_in
from mailstore.jmap.standard.setting import Set
from mailstore.jmap.values import EmailAddress, Shape, arguments_as, properties_as
from mailstore.mail.model.identities import Identity
from mailstore.mime.message import Address
from mailstore.service.mirroring import senders

_SETTABLE = ("name", "replyTo", "bcc", "textSignature", "htmlSignature")
_Addresses = Annotated[list[EmailAddress], msgspec.Meta(max_length=20)]


class _Given(Shape):
    email: str
    name: str | None = None
    reply_to: _Addresses | None = None
    bcc: _Addresses | None = None
    text_signature: str | None = None
    html_signature: str | None = None


async def _load(call: Call) -> dict[str, Identity]:
    return {each.id: each for each in await senders.identities(call.access)}


def _describe(call: Call, identity: Identity) -> Json:
    return {
        "id": identity.id,
        "email": identity.email,
        "name": identity.name,
        "replyTo": _listed(identity.reply_to),
        "bcc": _listed(identity.bcc),
        "textSignature": identity.text_signature,
        "htmlSignature": identity.html_signature,
        "mayDelete": identity.is_added and call.access.share is None,
    }


LIST = ShortList(_load, _describe, ("id", "email", *_SETTABLE, "mayDelete"))


async def set_(call: Call, arguments: Json) -> Json:
    steps = partial(_create, call), partial(_update, call), partial(_destroy, call)
    return await LIST.set(call, arguments_as(Set, arguments), *steps)


async def _create(call: Call, properties: Json) -> Json:
    call.access.require_owner()
    call.access.require(Scope.MODIFY, Scope.SEND)
    wanted = _identity(properties, "", is_added=True)
    try:
        id = await senders.add(call.access, wanted)
    except Forbidden as error:
        raise SetError("forbiddenFrom", str(error)) from None
    made = _describe(call, wanted) | {"id": id}
    return {name: value for name, value in made.items() if name not in properties}


async def _update(call: Call, old: Identity, patch: Json) -> None:
    was = _describe(call, old)
    properties = {name: was[name] for name in ("email", *_SETTABLE)}
    new = _identity(properties | changes_in(patch, was, _SETTABLE), old.id, is_added=old.is_added)
    await senders.change(call.access, old, new)


async def _destroy(call: Call, old: Identity) -> None:
    if not old.is_added:
        raise SetError("forbidden", "This identity lasts as long as the account has its address.")
    await senders.remove(call.access, old.id)


def _identity(properties: Json, id: str, *, is_added: bool) -> Identity:
    given = properties_as(_Given, properties)
    return Identity(
        id=id,
        email=given.email,
        name=given.name or "",
        reply_to=_addresses(given.reply_to),
        bcc=_addresses(given.bcc),
        text_signature=given.text_signature or "",
        html_signature=given.html_signature or "",
        is_added=is_added,
    )


def _addresses(given: Sequence[EmailAddress] | None) -> tuple[Address, ...] | None:
    return None if given is None else tuple(Address(each.name, each.email) for each in given)


def _listed(addresses: Sequence[Address] | None) -> list[Json] | None:
    return None if addresses is None else [{"name": a.name, "email": a.email} for a in addresses]

"""An account's identities: one for each of its addresses, and any that its owner adds.

The account's name and its signatures are those of the browser client. The rest is kept here.
"""

import secrets
from collections.abc import Callable
from hashlib import blake2b

from msgspec.structs import replace

from mailstore.accounts import directory
from mailstore.accounts.model import Account, OwnSettings, Scope, checked_name, checked_signature
from mailstore.errors import TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.identities import Identity
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.filters import load
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import filters
from mailstore.mime.compose_fields import wire_address
from mailstore.service import own_account
from mailstore.service.access import Access
from mailstore.service.composing.own_addresses import require_own
from mailstore.service.operations import reading, writing

MAX_STORED = 100

Stored = dict[str, Identity]  # by id


@reading(Scope.READ, shared=True)
async def identities(access: Access, store: AccountStore) -> list[Identity]:
    return await identities_in(store)


async def identities_in(store: AccountStore) -> list[Identity]:
    """With every name and signature filled in. The account's own address comes first."""
    account = await directory.get(store.engine, store.account)
    if account is None:
        return []
    stored = {each.id: each for each in (await read(store, load))[0].identities}
    own = map(_of_address, await directory.with_mirrored(store.engine, account, store.level))
    added = [
        each
        for each in stored.values()
        if each.is_added and await directory.may_send_as(store.engine, account, each.email)
    ]
    return [_filled(each, account) for each in (*(stored.get(i.id, i) for i in own), *added)]


@writing(Scope.MODIFY, Scope.SEND)
async def add(access: Access, store: AccountStore, wanted: Identity) -> str:
    await require_own(store.engine, access.account, wanted.email)
    new = _checked(replace(wanted, id=f"i{secrets.token_hex(8)}", is_added=True))
    await _change(store, lambda stored: stored | {new.id: new})
    return new.id


async def change(access: Access, old: Identity, new: Identity) -> None:
    """`old` is as `identities` gave it."""
    access.require(Scope.MODIFY, Scope.SEND)
    changed = {name: getattr(new, name) for name in new.__struct_fields__}
    changed = {name: value for name, value in changed.items() if value != getattr(old, name)}
    settings = OwnSettings()
    if not _checked(new).is_added:
        if "name" in changed and new.email == access.account.address:
            settings["name"] = changed.pop("name")
        if "text_signature" in changed and not new.email.startswith("*@"):
            settings["signatures"] = {new.email: changed.pop("text_signature")}
    if settings:
        await own_account.personalise(access, settings)
    if changed:
        await _store(access, old, changed)


@writing(Scope.MODIFY, Scope.SEND)
async def remove(access: Access, store: AccountStore, id: str) -> None:
    await _change(store, lambda stored: {key: each for key, each in stored.items() if key != id})


@writing(Scope.MODIFY, Scope.SEND)
async def _store(
    access: Access, store: AccountStore, old: Identity, changed: dict[str, object]
) -> None:
    blank = Identity(id=old.id, email=old.email, is_added=old.is_added)
    await _change(
        store, lambda stored: stored | {old.id: replace(stored.get(old.id, blank), **changed)}
    )


async def _change(store: AccountStore, edit: Callable[[Stored], Stored]) -> None:
    async def operation(plan: Plan) -> None:
        stored = edit({each.id: each for each in (await filters.current(plan)).identities})
        if len(stored) > MAX_STORED:
            raise TooLarge(f"At most {MAX_STORED} identities may have settings of their own.")
        await filters.change(plan, lambda old: replace(old, identities=tuple(stored.values())))

    await commit(store, operation)


def _of_address(address: str) -> Identity:
    id = f"i{blake2b(address.encode(), digest_size=8).hexdigest()}"
    return Identity(id=id, email=f"*{address}" if address.startswith("@") else address)


def _filled(identity: Identity, account: Account) -> Identity:
    name, signature = identity.name, identity.text_signature
    usual = dict(account.signatures).get(identity.email, account.signature)
    return replace(
        identity,
        name=account.name if name is None else name,
        text_signature=usual if signature is None else signature,
    )


def _checked(identity: Identity) -> Identity:
    checked_name(identity.name or "")
    checked_signature(identity.text_signature or "")
    checked_signature(identity.html_signature)
    for address in (*(identity.reply_to or ()), *(identity.bcc or ())):
        wire_address(address.email)
        checked_name(address.name or "")
    return identity

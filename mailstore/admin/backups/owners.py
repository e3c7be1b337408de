"""Whose mail it is: the account in a backup, and the live account that it goes back to.

An address may have been given to somebody else since, so accounts are matched by id. One that was
removed is made again under an id that follows from its old one, by which a second run finds it.
"""

from functools import partial
from hashlib import blake2b

from mailstore.accounts import custody, directory, lifecycle, saving
from mailstore.accounts.addresses import canonical
from mailstore.accounts.factors import enrolment
from mailstore.accounts.factors.store import Factor
from mailstore.accounts.model import Account, AccountSettings
from mailstore.admin.backups.contents import Listed, Manifest
from mailstore.engines.port import Engine, Level
from mailstore.errors import Conflict, InvalidRequest, NotFound, TooLarge
from mailstore.schema.tables.mail import HEADS


async def find_in(manifest: Manifest, engine: Engine, address: str) -> Listed:
    """By the address or an alias that it had then, or else by one that it has now."""
    address = canonical(address)
    live = await directory.holder(engine, address)
    found = [each for each in manifest.mailboxes if address in each.account.addresses]
    found += [each for each in manifest.mailboxes if live and each.account.id == live.id]
    if not found:
        raise NotFound(f"The backup {manifest.name} has no account {address}.")
    return found[0]


async def find_live(engine: Engine, then: Account) -> Account | None:
    """None if it is to be made again."""
    live = await directory.get(engine, then.id)
    live = live or await directory.get(engine, await _next_id(engine, then.id))
    if live is None and await directory.holder(engine, then.address):
        raise Conflict(
            f"{then.address} now belongs to another account than the one in the backup. "
            f"If the mail is that one's to have, add --into {then.address}"
        )
    return live


async def make_again(
    engine: Engine, then: Account, factors: list[Factor]
) -> tuple[Account, list[str]]:
    """The second value says why any alias could not be given back."""
    settings = AccountSettings(
        name=then.name,
        signature=then.signature,
        signatures=dict(then.signatures),
        undo_send_seconds=then.undo_send_seconds,
        quota=then.quota,
        suspended=then.suspended,
    )
    if then.password_hash and not factors:
        settings["password_hash"] = then.password_hash
    account_id, refusals = await _next_id(engine, then.id), []
    account = await lifecycle.create(engine, then.address, id=account_id, **settings)
    if then.trusted_in is not None:
        await saving.change(engine, account_id, partial(custody.opened_to, then.trusted_in))
    if factors:
        account = await enrolment.adopt(engine, account_id, factors)
        if then.password_hash:  # only now, lest it open the account by itself
            account = await lifecycle.update(engine, account_id, password_hash=then.password_hash)
    for alias in then.aliases:
        try:
            account = await lifecycle.add_alias(engine, account_id, alias)
        except (Conflict, InvalidRequest, NotFound, TooLarge) as refusal:
            refusals.append(f"The alias {alias} is left out: {refusal}")
    return account, refusals


async def _next_id(engine: Engine, account_id: str) -> str:
    """A removed account leaves its head, so that its id is never used again."""
    while True:
        account_id = blake2b(account_id.encode(), digest_size=16).hexdigest()
        head = await engine.get(HEADS, account_id, level=Level.QUORUM)
        if head is None or not head[HEADS.columns.index("removed")]:
            return account_id

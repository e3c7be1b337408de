"""A delegate's subscriptions to shared folders, which change nothing for anybody else.

Every shared folder starts out subscribed, so only the exceptions are stored, in the delegate's own
account. They name a folder by its numbers, and so follow a rename of the folder or of its owner.
Those of a share that has ended are deleted by the delegate's next change.
"""

from msgspec import msgpack

from mailstore.accounts import shares
from mailstore.accounts.model import Scope
from mailstore.errors import TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.values import MAX_COLLECTIONS
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes.steps import STEP
from mailstore.schema.tables.mail import SUBSCRIPTIONS
from mailstore.service.access import Access
from mailstore.service.operations import reading, writing

SharedFolder = tuple[str, int]  # its owner's id, and its number there


@reading(Scope.READ)
async def unsubscribed(access: Access, store: AccountStore) -> set[SharedFolder]:
    found, _ = await read(store, _unsubscribed)
    return found


@writing(Scope.MODIFY)
async def subscribe(
    access: Access, store: AccountStore, owner: str, folder: int, wanted: bool
) -> None:
    owners = {each.account.id for each in await shares.given_to(store.engine, store.account)}

    async def operation(plan: Plan) -> None:
        before = await _unsubscribed(plan)
        after = {each for each in before if each[0] in owners}
        gone = sorted(before - after)[:STEP]
        if wanted:
            gone.append((owner, folder))
        elif len(after | {(owner, folder)}) <= MAX_COLLECTIONS:
            plan.put(SUBSCRIPTIONS, (msgpack.encode((owner, folder)), False))
        else:
            raise TooLarge(f"At most {MAX_COLLECTIONS:,} shared folders can be unsubscribed.")
        for found in await plan.rows(SUBSCRIPTIONS, [(msgpack.encode(each),) for each in gone]):
            plan.delete(SUBSCRIPTIONS, found)

    await commit(store, operation, bulk=True)


async def _unsubscribed(snapshot: Snapshot) -> set[SharedFolder]:
    found = await snapshot.engine.slice(SUBSCRIPTIONS, snapshot.account, level=snapshot.level)
    return {msgpack.decode(key, type=SharedFolder) for key, present in found if not present}

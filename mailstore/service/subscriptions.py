"""A delegate's subscriptions to shared folders, which change nothing for anybody else.

Every shared folder starts out subscribed, so only the exceptions are stored, in the delegate's own
account. They name a folder by its numbers, and so follow a rename of the folder or of its owner.
"""

from msgspec import msgpack

from mailstore.accounts.model import Scope
from mailstore.errors import TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.values import MAX_COLLECTIONS
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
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
    key = msgpack.encode((owner, folder))

    async def operation(plan: Plan) -> None:
        if wanted:
            for found in await plan.rows(SUBSCRIPTIONS, [(key,)]):
                plan.delete(SUBSCRIPTIONS, found)
        elif len(await _unsubscribed(plan)) < MAX_COLLECTIONS:
            plan.put(SUBSCRIPTIONS, (key, False))
        else:
            raise TooLarge(f"At most {MAX_COLLECTIONS:,} shared folders can be unsubscribed.")

    await commit(store, operation, bulk=True)


async def _unsubscribed(snapshot: Snapshot) -> set[SharedFolder]:
    found = await snapshot.engine.slice(SUBSCRIPTIONS, snapshot.account, level=snapshot.level)
    return {msgpack.decode(key, type=SharedFolder) for key, present in found if not present}

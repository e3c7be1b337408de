"""Final delivery: a message into a mailbox."""

from contextlib import suppress
from functools import partial

from mailstore.accounts.model import Account
from mailstore.engines.port import Level
from mailstore.errors import TryLater
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import MessageState
from mailstore.mail.storage import heads, levels
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.offloading import offload
from mailstore.service.deferred import accepting
from mailstore.service.delivery import arrivals, journal
from mailstore.service.delivery.arrivals import Arrival, Incoming, Origin

_USUAL_BYTES = 64 * 1024


async def has_room(worker: Worker, account: Account, size: int, level: Level) -> bool:
    """A forecast, for the mail server to refuse mail by while its sender is still connected.

    No mailbox fills to the last byte, and a mail server's probe does not give the size of the
    mail that it asks for. So a mailbox is full once it has no room for a message of usual size.
    """
    if account.quota is not None:
        with suppress(TryLater):  # the delivery will tell
            head = await heads.current(levels.to_read(worker, account.id, level))
            usual = min(_USUAL_BYTES, account.quota // 100)
            return head.usage + max(size, usual, 1) <= account.quota
    return True


async def deliver(
    worker: Worker,
    account: Account,
    raw: bytes,
    *,
    sender: str,
    over_quota: bool = False,
    level: Level = Level.QUORUM,
) -> None:
    """For a notice, which is neither filtered nor forwarded. It is stored once a day."""
    arrival = Arrival(raw, sender, account.address, Origin())
    incoming = await offload(account.id, len(raw), partial(arrivals.read, arrival))
    store = levels.to_write(worker, account.id, level, None if over_quota else account.quota)
    await file(store, incoming, incoming.once)
    journal.delivered(account, incoming, [incoming.folder])


async def file(store: AccountStore, incoming: Incoming, once: IdempotencyKey) -> None:
    """Returns once it is committed or deferred."""
    prepared, state = incoming.prepared, MessageState(incoming.folder)
    await accepting.add(
        store, prepared, state, once, gives_record=False, is_checked=incoming.is_checked
    )

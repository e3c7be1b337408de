"""An account's webhooks, which are one row, and the last attempts of each."""

from collections.abc import Sequence

from msgspec import msgpack

from mailstore.engines.port import Delete, Put, Row
from mailstore.mail.model.webhooks import Attempt, Webhook
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.webhooks import WEBHOOK_ATTEMPTS, WEBHOOKS

ATTEMPTS_KEPT = 20
_ATTEMPTS_TTL = 30 * 86400

_hooks = msgpack.Decoder(list[Webhook]).decode
_attempts = msgpack.Decoder(list[Attempt]).decode


async def load(snapshot: Snapshot) -> dict[str, Webhook]:
    """By id, oldest first."""
    row = await snapshot.row(WEBHOOKS)
    return {hook.id: hook for hook in hooks_of(row)} if row else {}


def hooks_of(row: Row) -> list[Webhook]:
    return _hooks(row[0])


def row_of(hooks: dict[str, Webhook]) -> Row:
    return (msgpack.encode(list(hooks.values())),)


async def attempts(store: AccountStore, hook: str) -> list[Attempt]:
    """Newest first."""
    row = await store.engine.get(WEBHOOK_ATTEMPTS, store.account, (hook,), level=store.level)
    return _attempts(row[1]) if row else []


async def save_attempts(store: AccountStore, hook: str, newest: Sequence[Attempt]) -> None:
    row = (hook, msgpack.encode(newest[:ATTEMPTS_KEPT]))
    put = Put(WEBHOOK_ATTEMPTS, [row], ttl=_ATTEMPTS_TTL)
    await store.engine.write(store.account, [put], level=store.level)


async def forget_attempts(store: AccountStore, hook: str) -> None:
    delete = Delete(WEBHOOK_ATTEMPTS, [(hook,)])
    await store.engine.write(store.account, [delete], level=store.level)

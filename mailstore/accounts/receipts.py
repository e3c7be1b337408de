"""Changes to accounts that happen once under an idempotency key.

Such a change is no commit, so its result cannot be stored with it. The first request therefore
stores a receipt that fixes the change's *target*, such as the id of the account to make. Every
request that finds no result there makes the change to that target, which is safe to do twice. The
first to finish stores the result, and all answer with it for a day.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple, TypeVar

from msgspec import msgpack

from mailstore.accounts.hashes.passwords import hash_password, verify_password
from mailstore.accounts.model import DAY, new_id
from mailstore.engines.port import Engine, Level
from mailstore.errors import Conflict, MailstoreError, NotFound, OutcomeUnknown, StoreError
from mailstore.retrying import Backoff
from mailstore.schema.tables.accounts import ACCOUNT_RECEIPTS

T = TypeVar("T")

OTHER_REQUEST = "That Idempotency-Key was used for another request."


@dataclass(frozen=True, slots=True)
class Request:
    account_id: str | None  # of whoever asks; None for the operator
    key: str | None  # with None, the change is simply made
    terms: tuple[Any, ...]  # what is asked for; hashed quickly, so they hold no secret
    password: str | None = field(default=None, repr=False)  # hashed as slowly as any other


class Attempt(NamedTuple):
    target: str
    is_first: bool  # otherwise an earlier one may have made the change, or part of it


class _Receipt(NamedTuple):
    request: bytes
    password_hash: str
    target: str
    result: bytes  # empty until there is one


async def _random_target() -> str:
    return new_id()


async def once(
    engine: Engine,
    request: Request,
    change: Callable[[Attempt], Awaitable[T]],
    result_type: Any,
    target: Callable[[], Awaitable[str]] = _random_target,
) -> T:
    """The result is stored, so it holds no secret. A change that is refused leaves its key free."""
    if request.key is None:
        return await change(Attempt(await target(), is_first=True))
    row = _Row(engine, request.account_id, request.key)
    receipt, is_first = await _receipt_for(row, request, target)
    if not receipt.result:
        try:
            result = await change(Attempt(receipt.target, is_first))
        except StoreError:
            raise
        except MailstoreError:
            with suppress(StoreError):
                await row.swap(receipt, None)
            raise
        receipt = await _finish(row, receipt._replace(result=msgpack.encode(result)))
    stored: T = msgpack.decode(receipt.result, type=result_type)
    return stored


async def delete_once(
    engine: Engine, request: Request, delete: Callable[[], Awaitable[object]]
) -> None:
    async def change(attempt: Attempt) -> None:
        try:
            await delete()
        except NotFound:
            if attempt.is_first:
                raise

    await once(engine, request, change, None)


class _Row:
    def __init__(self, engine: Engine, account_id: str | None, key: str) -> None:
        self._engine = engine
        self._key = (_hash(key),)
        # An account's receipts go when it does. The operator's are spread over the cluster.
        self._partition = account_id or f"operator {self._key[0].hex()}"

    async def load(self) -> _Receipt | None:
        row = await self._engine.get(
            ACCOUNT_RECEIPTS, self._partition, self._key, level=Level.SERIAL
        )
        return _Receipt(*row[1:]) if row else None

    async def swap(self, old: _Receipt | None, new: _Receipt | None) -> bool:
        return await self._engine.compare_and_set(
            ACCOUNT_RECEIPTS,
            self._partition,
            self._key,
            expected={"target": old.target, "result": old.result} if old else None,
            values=new._asdict() if new else None,
            level=Level.QUORUM,
            ttl=DAY,
        )


async def _receipt_for(
    row: _Row, request: Request, target: Callable[[], Awaitable[str]]
) -> tuple[_Receipt, bool]:
    """The receipt under the request's key, and whether this call made it."""
    password, backoff = request.password, Backoff()
    terms = _hash((request.terms, password is None))
    while not (receipt := await row.load()):
        hashed = "" if password is None else await hash_password(password)
        if await row.swap(None, new := _Receipt(terms, hashed, await target(), b"")):
            return new, True
        await backoff.lost()
    if receipt.request != terms:
        raise Conflict(OTHER_REQUEST)
    if password is not None and not await verify_password(receipt.password_hash, password):
        raise Conflict(OTHER_REQUEST)
    return receipt, False


async def _finish(row: _Row, finished: _Receipt) -> _Receipt:
    """Stores the result, unless a twin of the request has stored its own."""
    old: _Receipt | None = finished._replace(result=b"")
    backoff = Backoff()
    try:
        while not await row.swap(old, finished):
            old = await row.load()
            if old and (old.result or old.request != finished.request):
                return old if old.request == finished.request else finished
            await backoff.lost()
    except StoreError as error:
        raise OutcomeUnknown(
            "The store did not confirm the change. Repeat it with the same key."
        ) from error
    return finished


def _hash(value: object) -> bytes:
    return blake2b(ascii(value).encode(), digest_size=16).digest()

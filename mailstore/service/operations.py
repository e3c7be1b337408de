"""The two decorators that make a function an operation of the service.

Each checks the caller's rights, waits for admission, and only then hands the function the account's
store, at the caller's level and with the account's quota. The caller passes just its `Access`.

An operation is for the account's owner alone, unless it says that it is `shared` with delegates.
"""

from collections.abc import Awaitable, Callable, Coroutine
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from mailstore.accounts.model import Scope
from mailstore.mail.storage import levels
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access

P = ParamSpec("P")
T = TypeVar("T")


class _Decorator(Protocol):
    def __call__(
        self, function: Callable[Concatenate[Access, AccountStore, P], Awaitable[T]], /
    ) -> Callable[Concatenate[Access, P], Coroutine[Any, Any, T]]: ...


def reading(*rights: Scope, shared: bool = False) -> _Decorator:
    return _operation(rights, shared, store_to_read)


def writing(*rights: Scope, shared: bool = False) -> _Decorator:
    return _operation(rights, shared, _store_to_write)


def store_to_read(access: Access) -> AccountStore:
    """For a stream, which lasts too long to hold a place, and checks its rights itself."""
    worker, account = access.service.worker, access.account
    return levels.to_read(worker, account.id, access.consistency.reads, account.quota)


def _store_to_write(access: Access) -> AccountStore:
    worker, account, level = access.service.worker, access.account, access.consistency.writes
    return levels.to_write(worker, account.id, level, account.quota)


def _operation(
    rights: tuple[Scope, ...], shared: bool, store_of: Callable[[Access], AccountStore]
) -> _Decorator:
    def decorate(
        function: Callable[Concatenate[Access, AccountStore, P], Awaitable[T]], /
    ) -> Callable[Concatenate[Access, P], Coroutine[Any, Any, T]]:
        @wraps(function)
        async def operation(access: Access, /, *args: P.args, **options: P.kwargs) -> T:
            if not shared:
                access.require_owner()
            access.require(*rights)
            work = partial(function, access, store_of(access), *args, **options)
            return await access.service.admission.run(access.account.id, work)

        return operation

    return decorate

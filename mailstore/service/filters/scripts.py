"""An account's Sieve scripts, of which one may be active."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from mailstore import sieve
from mailstore.accounts.model import Scope
from mailstore.errors import Conflict, InvalidRequest, TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model import scripts as edits
from mailstore.mail.model.filters import Filters, Script
from mailstore.mail.model.idempotency_keys import IdempotencyKey, giving
from mailstore.mail.model.values import Head
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.filters import load
from mailstore.mail.storage.rows import pack
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import filters as stored
from mailstore.offloading import offload
from mailstore.service.access import Access
from mailstore.service.filters import new_forwards, script_redirects
from mailstore.service.operations import reading, writing

T = TypeVar("T")

TO_CHANGE = (Scope.MODIFY, Scope.SEND, Scope.DESTROY)  # a script can file, answer and discard mail

_COST_PER_BYTE = 64  # of compiling, beside that of parsing mail
_ATTEMPTS = 8


class Shown(NamedTuple):
    name: str
    source: str
    is_active: bool


@reading(Scope.READ)
async def list_all(access: Access, store: AccountStore) -> tuple[list[Shown], Head]:
    filters, head = await read(store, load)
    return [_shown(filters, script) for script in filters.scripts], head


@reading(Scope.READ)
async def get(access: Access, store: AccountStore, name: str) -> tuple[Shown, Head]:
    filters, head = await read(store, load)
    return _shown(filters, edits.find(filters, name)), head


@reading(Scope.READ)
async def check(access: Access, store: AccountStore, source: str) -> None:
    """Raises `ScriptError`, which names the line."""
    await _compile(store, source)


@reading(*TO_CHANGE)
async def require_room(access: Access, store: AccountStore, name: str, size: int) -> None:
    """Refuses as `put` would refuse a script of so many bytes."""
    _check_size(size)
    filters, _ = await read(store, load)
    stored.require_fit(edits.put(filters, Script(name, " " * size)))


@writing(*TO_CHANGE)
async def put(
    access: Access,
    store: AccountStore,
    name: str,
    source: str,
    *,
    active: bool | None = None,
    once: IdempotencyKey | None = None,
) -> Head:
    """Adds or replaces it. With `active` None, the active script stays the one that it is."""
    await _compile(store, source)

    def edit(filters: Filters) -> Filters:
        return _switched(edits.put(filters, Script(name, source)), name, active)

    return await _change(access, store, edit, once)


@writing(*TO_CHANGE)
async def update(
    access: Access,
    store: AccountStore,
    name: str,
    *,
    new_name: str | None = None,
    active: bool | None = None,
    once: IdempotencyKey | None = None,
) -> Head:
    """Renames it, makes it the active one, or stops it being that."""

    def edit(filters: Filters) -> Filters:
        filters = _switched(filters, edits.find(filters, name).name, active)
        return filters if new_name is None else edits.rename(filters, name, new_name)

    return await _change(access, store, edit, once)


@writing(*TO_CHANGE)
async def deactivate(access: Access, store: AccountStore) -> Head:
    return await _change(access, store, partial(edits.activate, name=None), None)


@writing(*TO_CHANGE)
async def delete(
    access: Access, store: AccountStore, name: str, once: IdempotencyKey | None = None
) -> Head:
    return await _change(access, store, partial(edits.delete, name=name), once)


class _Unvetted(Exception):
    def __init__(self, old: Filters, new: Filters) -> None:
        self.old, self.new = old, new


async def _change(
    access: Access,
    store: AccountStore,
    edit: Callable[[Filters], Filters],
    once: IdempotencyKey | None,
) -> Head:
    """Commits the edit only on top of the very scripts against which it was vetted.

    Otherwise two harmless edits at once, such as storing an inactive script and activating its old
    text, could add up to a forward that nobody permitted. Vetting compiles, and may deliver a
    notice, so it is done between commits and not inside one.
    """
    vetted: tuple[tuple[Script, ...], str | None] | None = None

    async def operation(plan: Plan) -> None:
        old = await stored.current(plan)
        new = edit(old)
        if new.active is not None and new != old and vetted != (old.scripts, old.active):
            raise _Unvetted(old, new)
        await stored.change(plan, lambda _: new)

    for _ in range(_ATTEMPTS):
        try:
            _, head = await commit(store, operation, once=giving(type(None), once))
            return head
        except _Unvetted as change:
            await _vet(access, store, change.old, change.new)
            vetted = change.old.scripts, change.old.active
    raise Conflict("Others keep changing the scripts. Try again.")


async def _vet(access: Access, store: AccountStore, old: Filters, new: Filters) -> None:
    size = len(stored.require_fit(new))
    if new.active != old.active and (script := new.script(new.active)):
        await _compile(store, script.source)  # import keeps scripts that cannot run
    shared = access.service.operator_scripts.shared
    redirects = partial(script_redirects.possible, shared=shared)
    texts = partial(script_redirects.deciding, shared=shared)
    if after := await _offload(store, size, partial(redirects, new)):
        before = await _offload(store, len(pack(old)), partial(redirects, old))
        await new_forwards.permit(access, before=before, after=after, by="a Sieve script")
        if await _offload(store, size + len(pack(old)), lambda: texts(old) != texts(new)):
            await new_forwards.permit_widening(access, after)


async def _compile(store: AccountStore, source: str) -> None:
    if not source:
        raise InvalidRequest("A script may not be empty.")  # RFC 5804 section 2.6
    try:
        _check_size(size := len(source.encode()))
    except UnicodeEncodeError:
        raise InvalidRequest("A script must be valid Unicode.") from None
    await _offload(store, size, partial(sieve.compile_script, source))


async def _offload(store: AccountStore, size: int, work: Callable[[], T]) -> T:
    return await offload(store.account, size * _COST_PER_BYTE, work)


def _check_size(size: int) -> None:
    if size > sieve.MAX_SCRIPT_BYTES:
        raise TooLarge(f"A script may have {sieve.MAX_SCRIPT_BYTES:,} bytes.")


def _switched(filters: Filters, name: str, active: bool | None) -> Filters:
    if active is None or active == (filters.active == name):
        return filters
    return edits.activate(filters, name if active else None)


def _shown(filters: Filters, script: Script) -> Shown:
    return Shown(script.name, script.source, script.name == filters.active)

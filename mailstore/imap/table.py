"""Every command: what runs it, when it may be given, and what the client is told after it."""

from collections.abc import Awaitable, Callable
from enum import Enum, auto
from typing import NamedTuple

from mailstore.imap.commands import (
    append,
    copy,
    expunge,
    folders,
    general,
    idle,
    listing,
    quota,
    rights,
    select,
    sign_in,
    status,
    store,
)
from mailstore.imap.fetch.command import fetch
from mailstore.imap.search.commands import search, sort, thread
from mailstore.imap.state.session import Session, State
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.status import Ok


class Then(Enum):
    UPDATES = auto()
    UPDATES_BUT_EXPUNGES = auto()  # its answer has sequence numbers (RFC 9051 section 7.5.1)
    NOTHING = auto()


class Entry(NamedTuple):
    run: Callable[[Session, Command], Awaitable[Ok | None]]
    states: State
    then: Then = Then.UPDATES
    silent_seconds: float = 15  # after which the client hears that the command is still running


_STRANGER = State.NOT_AUTHENTICATED
_SELECTED = State.SELECTED
_SIGNED_IN = State.AUTHENTICATED | _SELECTED
_ANY = _STRANGER | _SIGNED_IN
_QUIETLY = 120  # for a command that waits for its client

COMMANDS = {
    "CAPABILITY": Entry(general.capability, _ANY),
    "ID": Entry(general.identify, _ANY),
    "NOOP": Entry(general.noop, _ANY),
    "LOGOUT": Entry(general.logout, _ANY),
    "STARTTLS": Entry(sign_in.starttls, _STRANGER),
    "LOGIN": Entry(sign_in.login, _STRANGER),
    "AUTHENTICATE": Entry(sign_in.authenticate, _STRANGER, silent_seconds=_QUIETLY),
    "ENABLE": Entry(general.enable, _SIGNED_IN),
    "NAMESPACE": Entry(general.namespace, _SIGNED_IN),
    "IDLE": Entry(idle.idle, _SIGNED_IN, silent_seconds=_QUIETLY),
    "SELECT": Entry(select.select, _SIGNED_IN, Then.NOTHING),
    "EXAMINE": Entry(select.select, _SIGNED_IN, Then.NOTHING),
    "CREATE": Entry(folders.create, _SIGNED_IN),
    "DELETE": Entry(folders.delete, _SIGNED_IN),
    "RENAME": Entry(folders.rename, _SIGNED_IN),
    "SUBSCRIBE": Entry(folders.subscribe, _SIGNED_IN),
    "UNSUBSCRIBE": Entry(folders.subscribe, _SIGNED_IN),
    "LIST": Entry(listing.list_folders, _SIGNED_IN),
    "XLIST": Entry(listing.list_folders, _SIGNED_IN),
    "LSUB": Entry(listing.list_subscriptions, _SIGNED_IN),
    "STATUS": Entry(status.status, _SIGNED_IN),
    "GETQUOTA": Entry(quota.get_quota, _SIGNED_IN),
    "GETQUOTAROOT": Entry(quota.get_quota_root, _SIGNED_IN),
    "SETQUOTA": Entry(quota.set_quota, _SIGNED_IN),
    "MYRIGHTS": Entry(rights.my_rights, _SIGNED_IN),
    "GETACL": Entry(rights.administer, _SIGNED_IN),
    "SETACL": Entry(rights.administer, _SIGNED_IN),
    "DELETEACL": Entry(rights.administer, _SIGNED_IN),
    "LISTRIGHTS": Entry(rights.administer, _SIGNED_IN),
    "APPEND": Entry(append.append, _SIGNED_IN),
    "CHECK": Entry(general.noop, _SELECTED),
    "CLOSE": Entry(expunge.close, _SELECTED),
    "UNSELECT": Entry(select.unselect, _SELECTED),
    "EXPUNGE": Entry(expunge.expunge, _SELECTED, Then.NOTHING),
    "UID EXPUNGE": Entry(expunge.expunge, _SELECTED, Then.NOTHING),
    "SEARCH": Entry(search, _SELECTED, Then.UPDATES_BUT_EXPUNGES),
    "UID SEARCH": Entry(search, _SELECTED, Then.UPDATES_BUT_EXPUNGES),
    "SORT": Entry(sort, _SELECTED, Then.UPDATES_BUT_EXPUNGES),
    "UID SORT": Entry(sort, _SELECTED, Then.UPDATES_BUT_EXPUNGES),
    "THREAD": Entry(thread, _SELECTED, Then.UPDATES_BUT_EXPUNGES),
    "UID THREAD": Entry(thread, _SELECTED, Then.UPDATES_BUT_EXPUNGES),
    "COPY": Entry(copy.copy, _SELECTED),
    "UID COPY": Entry(copy.copy, _SELECTED),
    "MOVE": Entry(copy.move, _SELECTED, Then.NOTHING),
    "UID MOVE": Entry(copy.move, _SELECTED, Then.NOTHING),
    "FETCH": Entry(fetch, _SELECTED, Then.UPDATES_BUT_EXPUNGES),
    "UID FETCH": Entry(fetch, _SELECTED),
    "STORE": Entry(store.store_flags, _SELECTED, Then.UPDATES_BUT_EXPUNGES),
    "UID STORE": Entry(store.store_flags, _SELECTED),
}

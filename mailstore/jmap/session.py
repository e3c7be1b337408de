"""The session object (RFC 8620 section 2): the accounts that one may use, and the limits."""

from collections.abc import Sequence, Set
from hashlib import blake2b

import orjson
from cachetools import TTLCache

from mailstore.accounts.model import Account, Scope
from mailstore.jmap import limits
from mailstore.jmap.email.filters import SORT_OPTIONS
from mailstore.jmap.errors import Json
from mailstore.jmap.standard.querying import COLLATION
from mailstore.service import mailboxes
from mailstore.service.access import Access
from mailstore.service.mailboxes import Rights, SharedMailbox
from mailstore.service.mirroring import filing, sending

CORE, MAIL, SUBMISSION, VACATION, QUOTA = CAPABILITIES = tuple(
    f"urn:ietf:params:jmap:{name}"
    for name in ("core", "mail", "submission", "vacationresponse", "quota")
)

_CORE_LIMITS = {
    "maxSizeUpload": limits.MAX_UPLOAD_BYTES,
    "maxConcurrentUpload": limits.MAX_CONCURRENT_UPLOADS,
    "maxSizeRequest": limits.MAX_REQUEST_BYTES,
    "maxConcurrentRequests": limits.MAX_CONCURRENT_REQUESTS,
    "maxCallsInRequest": limits.MAX_CALLS,
    "maxObjectsInGet": limits.MAX_OBJECTS,
    "maxObjectsInSet": limits.MAX_OBJECTS,
    "collationAlgorithms": [COLLATION],
}
# Every response names the session's state. That gives no right, so it may be a moment behind.
_shared_lately: TTLCache[str, Sequence[SharedMailbox]] = TTLCache(10_000, 10)


async def describe(own: Access, base_url: str) -> Json:
    _shared_lately.pop(own.account.id, None)
    accounts = await _accounts(own)
    return {
        "capabilities": {name: {} for name in CAPABILITIES} | {CORE: _CORE_LIMITS},
        "accounts": accounts,
        "primaryAccounts": dict.fromkeys(CAPABILITIES[1:], own.account.id),
        "username": own.account.address,
        "apiUrl": f"{base_url}jmap/api",
        "downloadUrl": f"{base_url}jmap/download/{{accountId}}/{{blobId}}/{{name}}?type={{type}}",
        "uploadUrl": f"{base_url}jmap/upload/{{accountId}}",
        "eventSourceUrl": (
            f"{base_url}jmap/events?types={{types}}&closeafter={{closeafter}}&ping={{ping}}"
        ),
        "state": _digest(accounts),
    }


async def state_of(own: Access) -> str:
    return _digest(await _accounts(own))


def is_read_only(rights: Set[Scope], share: Rights | None) -> bool:
    return _both(rights, share) <= {Scope.READ, Scope.ADMIN}


async def _accounts(own: Access) -> Json:
    shared = _shared_lately.get(own.account.id) if own.may(Scope.READ) else ()
    if shared is None:
        shared = _shared_lately[own.account.id] = await mailboxes.shared_with(own)
    others = {each.account.id: _account(each.account, own.rights, each.rights) for each in shared}
    return {own.account.id: _account(own.account, own.rights, None)} | others


def _account(account: Account, rights: Set[Scope], share: Rights | None) -> Json:
    return {
        "name": account.address,
        "isPersonal": share is None,
        "isReadOnly": is_read_only(rights, share),
        "accountCapabilities": {
            CORE: {},
            MAIL: {
                "maxMailboxesPerEmail": 1,
                "maxMailboxDepth": None,
                "maxSizeMailboxName": filing.MAX_NAME,
                "maxSizeAttachmentsPerEmail": limits.MAX_ATTACHED_BYTES,
                "emailQuerySortOptions": SORT_OPTIONS,
                "mayCreateTopLevelMailbox": Scope.MODIFY in _both(rights, share),
            },
            SUBMISSION: {
                "maxDelayedSend": sending.FURTHEST,
                "submissionExtensions": {"FUTURERELEASE": [str(sending.FURTHEST)]},
            },
            VACATION: {},
            QUOTA: {},
        },
    }


def _both(rights: Set[Scope], share: Rights | None) -> Set[Scope]:
    return rights & share.scopes if share else rights


def _digest(accounts: Json) -> str:
    return blake2b(orjson.dumps(accounts), digest_size=8).hexdigest()

"""Searching, sorting and threading those of a folder's messages that have the given UIDs."""

from collections.abc import Sequence

from pyroaring import AbstractBitMap

from mailstore.accounts.model import Scope
from mailstore.mail.model.criteria import Criteria, Forest, Found, Sorting, Threading
from mailstore.mail.storage.worker import AccountStore
from mailstore.search.folders import answers
from mailstore.service.access import Access
from mailstore.service.operations import reading


@reading(Scope.READ, shared=True)
async def find(
    access: Access,
    store: AccountStore,
    folder: int,
    uids: AbstractBitMap,
    criteria: Criteria,
    order: Sequence[Sorting] = (),
) -> Found:
    """Messages that `order` does not tell apart are in order of UID."""
    return await answers.find(access.service.indexer, store, folder, uids, criteria, order)


@reading(Scope.READ, shared=True)
async def thread(
    access: Access,
    store: AccountStore,
    folder: int,
    uids: AbstractBitMap,
    criteria: Criteria,
    algorithm: Threading,
) -> Forest:
    return await answers.thread(access.service.indexer, store, folder, uids, criteria, algorithm)

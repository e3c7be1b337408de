"""Beginning a new history, after a restore or a takeover has cut the old one short.

The commits that were lost will be numbered again. A new epoch keeps their states, their ids and all
that was cached under them from being taken for the new ones.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.accounts import shares, tokens
from mailstore.accounts.model import Account
from mailstore.accounts.sign_in import app_passwords, links
from mailstore.admin.checking.checker import Report, check
from mailstore.engines.port import Engine
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.ids import next_epoch
from mailstore.mail.model.values import MAX_COLLECTIONS
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import heads
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import webhooks
from mailstore.mail.writes.collections import renew_uid_validity
from mailstore.mail.writes.steps import in_steps
from mailstore.search.storage import manifest, tail
from mailstore.service.outgoing import queue
from mailstore.service.timers import dispatching, ringing


@dataclass(frozen=True, slots=True, kw_only=True)
class Keep:
    """What the operator trusts to be still true."""

    tokens: bool = False
    sending: bool = False
    shares: bool = False


@dataclass(frozen=True, slots=True)
class Recovered:
    report: Report
    held: int  # outgoing messages


async def recover(worker: Worker, account: Account, keep: Keep) -> Recovered:
    """Makes an account safe to serve. It can be repeated, and needs no row in `accounts`."""
    store = AccountStore(worker, account.id)
    if not keep.tokens:
        await tokens.revoke_all(worker.engine, account)
        await app_passwords.revoke_all(worker.engine, account)
        await links.cancel(worker.engine, account.id)
    report = await check(store, repair=True)
    await renew_epoch(store)
    await commit(store, webhooks.resume, bulk=True)
    if not keep.sending:
        await dispatching.give_back_all(store, account)
    await ringing.set_alarms(store)
    return Recovered(report, 0 if keep.sending else await queue.hold(store))


async def end_shares(
    engine: Engine, owners: Iterable[Account], keep: Keep
) -> list[shares.ShareRow]:
    """Some may have been ended in the history that is lost. It needs the rows in `accounts`."""
    ended: list[shares.ShareRow] = []
    for owner in () if keep.shares else owners:
        for share in await shares.given_by(engine, owner.id):
            await shares.revoke(engine, owner.id, share.delegate.id)
            ended.append((owner.address, share.delegate.address, share.rights))
    return ended


async def renew_epoch(store: AccountStore) -> None:
    # Message numbers are used again too, and the index may know them from the lost history.
    head = await heads.current(store)
    await tail.delete_below(store, None)
    index = await manifest.load(store)
    if max(index.covered, index.files_covered) > head.next_message:
        await manifest.clear(store)

    async def renew(plan: Plan) -> None:
        # `finished` can have outrun its head. Commits up to it would pass for finished.
        plan.seq = max(plan.seq, (await heads.read_head(store)).applied + 1)
        validity = _past_lost_validities(plan)
        plan.head = replace(
            plan.head,
            epoch=next_epoch(plan.head),
            first_uid_validity=validity,
            last_uid_validity=validity,
        )

    await commit(store, renew, bulk=True)
    every, _ = await read(store, all_collections)
    own = BitMap(each.number for each in every if each.uid_validity)
    async for _ in in_steps(store, own, _renew_uid_validities):
        pass


def _past_lost_validities(plan: Plan) -> int:
    """The lost history may have made folders faster than the clock runs, so this leaves a margin.

    It moves with the clock even so, which tells two restores of one backup apart.
    """
    ahead = max(plan.head.last_uid_validity - plan.now, 0)
    return plan.now + MAX_COLLECTIONS * (1 + math.ceil(ahead / MAX_COLLECTIONS))


async def _renew_uid_validities(numbers: Sequence[int], plan: Plan) -> None:
    """UIDs are used again too, so every mail app must forget those that it knows."""
    for number in await plan.collections(numbers):
        await renew_uid_validity(plan, number)

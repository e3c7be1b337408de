"""What becomes of a message that reaches an account. Deciding changes nothing.

Whatever cannot be passed on is filed, even by an account that keeps no copy.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from mailstore.accounts import directory
from mailstore.accounts.model import Account
from mailstore.engines.port import Engine
from mailstore.mail.model.values import SPAM
from mailstore.mime.compose_fields import readable_address
from mailstore.service.delivery.arrivals import Incoming
from mailstore.service.delivery.folder_lookup import means_spam
from mailstore.service.delivery.verdicts import Verdict

MAX_HOPS = 40  # below the 50 at which Postfix would refuse the forward


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    """Beside the folders that scripts file it into, which they always do."""

    stays: bool  # in the verdict's folder
    is_discarded: bool  # so no copy is filed
    is_spam: bool  # by its fields, or because a filter files it as such
    forward_to: tuple[str, ...] = ()
    withheld: str = ""  # why it does not go to all of the account's targets


def files_mail(account: Account) -> bool:
    return not account.forward_to or account.keeps_copy or account.suspended


async def decide(
    engine: Engine, account: Account, incoming: Incoming, verdict: Verdict, *, fits: bool
) -> Decision:
    """Unless it `fits` a mailbox once it has CRLF line ends, none could take it back."""
    is_filed = verdict.is_placed or bool(verdict.filings)
    is_discarded = verdict.is_discarded and not (verdict.keeps or is_filed)
    is_spam = (
        incoming.is_spam
        or verdict.state.folder == SPAM
        or any(means_spam(filing.action) for filing in verdict.filings)
    )
    standing = () if is_discarded or verdict.is_blocked else account.forward_to
    redirects = (*verdict.operators_redirects, *verdict.redirects)
    targets, withheld = await _targets(engine, account, incoming, standing, redirects)
    if is_spam:  # other hosts would hold it against this one
        inside = tuple([one for one in targets if await directory.resolve_outgoing(engine, one)])
        if inside != targets:
            targets, withheld = inside, "spam"
    if targets and not fits:
        targets, withheld = (), "size"
    has_trouble = any(not trouble.is_operators for trouble in verdict.troubles)
    stays = (
        verdict.is_placed
        or (verdict.keeps and (account.keeps_copy or not standing or has_trouble))
        or (bool(withheld) and not (is_filed or is_discarded))
    )
    return Decision(
        stays=stays,
        is_discarded=is_discarded,
        is_spam=is_spam,
        forward_to=targets,
        withheld=withheld,
    )


async def _targets(
    engine: Engine,
    account: Account,
    incoming: Incoming,
    standing: tuple[str, ...],
    redirects: tuple[str, ...],
) -> tuple[tuple[str, ...], str]:
    """Of the account's forward and its filters' redirects, those that may be followed."""
    if not (standing or redirects):
        return (), ""
    if account.suspended:
        return (), "suspended"
    if _has_looped(account, incoming):
        return (), "loop"
    followed = list(standing)
    if standing and not (files_mail(account) or await _lead_somewhere(engine, standing)):
        followed = []
    if redirects:
        earlier = [await directory.resolve_outgoing(engine, one) for one in incoming.delivered_to]
        passed = {account.id, *(one.id for one in earlier if one)}
        followed += [one for one in redirects if await _lead_somewhere(engine, [one], passed)]
    distinct = {one.lower(): one for one in followed}
    return tuple(distinct.values()), "" if len(followed) == len(standing + redirects) else "loop"


def _has_looped(account: Account, incoming: Incoming) -> bool:
    names = {account.address, readable_address(incoming.arrival.recipient.lower())}
    return incoming.hops >= MAX_HOPS or not names.isdisjoint(incoming.delivered_to)


async def _lead_somewhere(
    engine: Engine, targets: Sequence[str], passed: Collection[str] = ()
) -> bool:
    """Whether mail for them reaches another host, or a mailbox that it has not `passed` through.

    An account takes each message once, which ends a circle of forwards here. But if none in the
    circle kept a copy, the message would end with it.
    """
    waiting, seen = [targets], set(passed)
    while waiting:
        for target in waiting.pop():
            found = await directory.resolve_outgoing(engine, target)
            if found is None or (found.id not in seen and files_mail(found)):
                return True
            if found.id not in seen:
                seen.add(found.id)
                waiting.append(found.forward_to)
    return False

"""What becomes of a message that reaches an account. Deciding changes nothing.

Whatever cannot be passed on is filed, even by an account that keeps no copy.
"""

from dataclasses import dataclass

from mailstore.accounts import directory
from mailstore.accounts.model import Account
from mailstore.engines.port import Engine
from mailstore.mail.model.values import INBOX, SPAM
from mailstore.mime.compose_fields import readable_address
from mailstore.service.delivery.arrivals import Incoming

MAX_HOPS = 40  # below the 50 at which Postfix would refuse the forward


@dataclass(frozen=True, slots=True)
class Decision:
    folder: int | None  # None: no copy stays here
    forward_to: tuple[str, ...] = ()
    withheld: str = ""  # why it does not go to all of the account's targets


def folder_for(incoming: Incoming) -> int:
    return SPAM if incoming.is_spam else INBOX


def files_mail(account: Account) -> bool:
    return not account.forward_to or account.keeps_copy or account.suspended


async def decide(engine: Engine, account: Account, incoming: Incoming) -> Decision:
    folder, targets = folder_for(incoming), account.forward_to
    if not targets:
        return Decision(folder)
    if account.suspended:
        return Decision(folder, withheld="suspended")
    if _has_looped(account, incoming) or not await _leads_somewhere(engine, account):
        return Decision(folder, withheld="loop")
    if incoming.is_spam:  # other hosts would hold it against this one
        inside = tuple([one for one in targets if await directory.resolve_outgoing(engine, one)])
        if inside != targets:
            return Decision(folder, inside, withheld="spam")
    return Decision(folder if account.keeps_copy else None, targets)


def _has_looped(account: Account, incoming: Incoming) -> bool:
    names = {account.address, readable_address(incoming.arrival.recipient.lower())}
    return incoming.hops >= MAX_HOPS or not names.isdisjoint(incoming.delivered_to)


async def _leads_somewhere(engine: Engine, start: Account) -> bool:
    """Whether its mail reaches a mailbox or another host.

    An account takes each message once, which ends a circle of forwards here. But if none in the
    circle kept a copy, the message would end with it.
    """
    waiting, seen = [start], {start.id}
    while waiting:
        if files_mail(account := waiting.pop()):
            return True
        for target in account.forward_to:
            found = await directory.resolve_outgoing(engine, target)
            if found is None or files_mail(found):
                return True
            if found.id not in seen:
                seen.add(found.id)
                waiting.append(found)
    return False

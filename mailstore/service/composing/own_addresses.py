"""Which of the addresses in a message are the account's own."""

from collections.abc import Sequence

from mailstore.accounts import directory
from mailstore.accounts.addresses import matches
from mailstore.accounts.model import Account
from mailstore.engines.port import Engine
from mailstore.errors import Forbidden
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.compose_fields import wire_address
from mailstore.mime.message import Mail
from mailstore.mime.replies import recipients

_MAX_EXAMINED = 1000  # as many as a draft's field holds


async def require_own(engine: Engine, account: Account, sender: str) -> None:
    wire_address(sender)
    if not await directory.may_send_as(engine, account, sender):
        raise Forbidden(f"{sender} is not this account's address or one of its aliases.")


async def require_senders(
    engine: Engine, account: Account, delegate: Account | None, senders: Sequence[str]
) -> None:
    """The first is the author. Any other may be the delegate's (RFC 5322 section 3.6.2)."""
    author, *agents = dict.fromkeys(senders)
    await require_own(engine, account, author)
    for address in filter(None, agents):  # a receipt has an empty envelope sender
        if not (delegate and await directory.may_send_as(engine, delegate, address)):
            await require_own(engine, account, address)


async def own_addresses(store: AccountStore, account: Account, mail: Mail) -> set[str]:
    """As the message spells them."""
    authors = [one.email for one in (mail.sender, *mail.reply_to) if one]
    return await own_among(store, account, [*authors, *recipients(mail)])


async def own_among(store: AccountStore, account: Account, emails: Sequence[str]) -> set[str]:
    """Only the directory can tell: another may hold an address in a domain that this catches."""
    named = list(dict.fromkeys(emails))[:_MAX_EXAMINED]
    engine = store.engine
    held = set(await directory.with_mirrored(engine, account, store.level))
    return {
        email
        for email in named
        if held.intersection(matches(email)) and await directory.may_send_as(engine, account, email)
    }

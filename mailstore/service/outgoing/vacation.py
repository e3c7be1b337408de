"""Deciding on a vacation reply (RFC 3834, RFC 5230), which changes nothing.

`answered` then queues the reply in the delivery's commit.
"""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from msgspec import msgpack

from mailstore.accounts import directory
from mailstore.accounts.addresses import matches
from mailstore.accounts.model import Account
from mailstore.errors import InvalidRequest
from mailstore.mail.model.idempotency_keys import short_hash
from mailstore.mail.model.vacation import LONGEST_INTERVAL, Vacation
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.addresses import parse_addresses
from mailstore.mime.auto_replies import addressees, compose_reply, is_automatic, is_robot
from mailstore.mime.compose import new_message_id
from mailstore.mime.compose_fields import readable_address, wire_address
from mailstore.mime.html_text import text_from_html
from mailstore.mime.message import Address, Mail
from mailstore.offloading import offload
from mailstore.service.delivery.arrivals import Incoming
from mailstore.service.outgoing import answered
from mailstore.service.outgoing.answered import Reply
from mailstore.sieve import actions

USUAL_TEXT = "I am away, and will read your message when I am back.\n"

_MOST_EXAMINED = 100  # of a message's addressees, besides the one that it was delivered for
_BATV_TAG = re.compile(r"^prvs=[0-9a-z]+=")  # which gives one sender a new address every day


@dataclass(frozen=True, slots=True)
class _Response:
    """What the setting and Sieve's action have in common."""

    handle: bytes
    interval: int
    subject: str
    text: str
    html: str | None = None
    is_entity: bool = False
    author: str | None = None
    addresses: tuple[str, ...] = ()  # further ones that are the user's


async def reply_to(
    store: AccountStore,
    account: Account,
    incoming: Incoming,
    action: actions.Vacation | None,
    setting: Vacation | None,
) -> Reply | None:
    """A script's `action` takes the place of the `setting`. With neither, it costs nothing."""
    response = _of_action(action) if action else _of_setting(setting)
    if response is None or account.suspended or incoming.is_spam:
        return None
    mail, size = incoming.mail, len(incoming.arrival.raw)
    # A reply goes to the envelope's sender alone (RFC 3834 section 4), and a bounce has none.
    sender = _on_the_wire(incoming.arrival.sender)
    if sender is None or is_robot(sender):
        return None
    if not (named := await offload(account.id, size, partial(_named, incoming))):
        return None
    key = short_hash(b"vacation:" + response.handle + _BATV_TAG.sub("", _folded(sender)).encode())
    if not await answered.seems_due(store, key, response.interval):
        return None

    held = frozenset(await directory.with_mirrored(store.engine, account, store.level))
    first_own = partial(_first_own, store, account, held)
    further = set(map(_folded, response.addresses))
    if _folded(sender) in further or await first_own([sender]):
        return None
    known_as = await first_own(named[: _MOST_EXAMINED + 1])
    if known_as is None and further.isdisjoint(email.lower() for email in named):
        return None

    author = Address(account.name or None, known_as or account.address)
    if _on_the_wire(author.email) is None:
        return None
    if (wanted := parse_addresses(response.author or "")) and await first_own([wanted[0].email]):
        author = Address(wanted[0].name or author.name, wanted[0].email)
    message_id = new_message_id(author.email)
    write = partial(_write, response, mail, author, sender, message_id)
    raw = await offload(account.id, len(response.text) + len(response.html or ""), write)
    return Reply(sender, raw, message_id, key, response.interval)


def _of_action(action: actions.Vacation) -> _Response:
    return _Response(
        short_hash(action.handle.encode()),
        min(action.seconds, LONGEST_INTERVAL),
        action.subject or "",
        action.reason,
        is_entity=action.mime,
        author=action.sender,
        addresses=action.addresses,
    )


def _of_setting(setting: Vacation | None) -> _Response | None:
    """New words or dates are news to those who have had the old reply."""
    if setting is None or not setting.holds_at(time.time()):
        return None
    said = (setting.subject, setting.text, setting.html, setting.starts_at, setting.ends_at)
    text = setting.text or ("" if setting.html else USUAL_TEXT)
    handle = short_hash(msgpack.encode(said))
    return _Response(handle, setting.interval, setting.subject or "", text, setting.html or None)


def _on_the_wire(address: str) -> str | None:
    try:
        return wire_address(address)
    except InvalidRequest:
        return None


def _named(incoming: Incoming) -> list[str]:
    """The addressees of personal mail, beginning with the one that it was delivered for."""
    mail, recipient = incoming.mail, incoming.arrival.recipient.lower()
    if is_automatic(mail) or (mail.sender and is_robot(mail.sender.email)):
        return []
    return sorted(addressees(mail), key=lambda email: email.lower() != recipient)


async def _first_own(
    store: AccountStore, account: Account, held: frozenset[str], emails: Iterable[str]
) -> str | None:
    """Only the directory can tell: another account may hold an address in a domain it catches."""
    for email in emails:
        if held.isdisjoint(matches(email)) or _on_the_wire(email) is None:
            continue
        if await directory.may_send_as(store.engine, account, email):
            return email
    return None


def _folded(address: str) -> str:
    return readable_address(address.lower())


def _write(response: _Response, original: Mail, author: Address, to: str, message_id: str) -> bytes:
    reply = Mail(
        sender=author,
        to=(Address(None, to),),
        subject=response.subject,
        sent_at=int(time.time()),
        message_id=message_id,
        text=response.text or text_from_html(response.html or ""),
        html=response.html,
    )
    return compose_reply(reply, original, is_entity=response.is_entity)

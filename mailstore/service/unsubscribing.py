"""Leaving the list that sent a message, in one of the ways that the message offers."""

from typing import Literal

from mailstore.accounts import limits
from mailstore.accounts.model import Scope
from mailstore.connections.outbound import Unreachable, checked_url
from mailstore.errors import InvalidRequest, MailstoreError
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import Head
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.authentication import authentication_of
from mailstore.mime.compose import compose
from mailstore.mime.message import Address, Mail
from mailstore.mime.replies import sender_for
from mailstore.mime.unsubscribing import request_by_mail, unsubscribe_of
from mailstore.service import content, submitting
from mailstore.service.access import Access
from mailstore.service.composing.own_addresses import own_addresses
from mailstore.service.operations import reading, writing

Method = Literal["one_click", "mailto"]

_POSTS = limits.Allowance(
    name="unsubscribing",
    limit=200,
    window=3600,
    refusal="An account may leave at most 200 lists in an hour.",
)
_FORM = {"content-type": "application/x-www-form-urlencoded"}


class ListRefused(MailstoreError):
    code = "list_refused"
    status = 424


async def unsubscribe(
    access: Access, number: int, method: Method, once: IdempotencyKey | None = None
) -> Head:
    """`once` is for mail. A list takes the same post any number of times."""
    access.require(Scope.SEND)
    record, head = await content.record_of(access, number)
    async with access.room_for(record.fixed.size):
        mail = await content.from_mail(access, record, Mail.without_body)
    ways = unsubscribe_of(mail)
    if method == "mailto" and ways and ways.mailto:
        request = request_by_mail(ways.mailto, await _subscriber(access, mail))
        return await submitting.send_made(access, compose(request), once=once)
    if method == "one_click" and ways and ways.url and ways.one_click:
        if not (record.fixed.is_checked and _is_signed(mail)):
            raise InvalidRequest("The message is not known to be genuine, so its link is not used.")
        await _post(access, ways.url)
        return head
    raise InvalidRequest("The message does not offer that way to unsubscribe.")


def _is_signed(mail: Mail) -> bool:
    """RFC 8058 section 4."""
    found = authentication_of(mail)
    return found is not None and any(check.result == "pass" for check in found.dkim)


@reading(Scope.READ, shared=True)
async def _subscriber(access: Access, store: AccountStore, mail: Mail) -> Address:
    own = await own_addresses(store, access.account, mail)
    return sender_for(mail, own, in_sent=False) or Address(None, access.account.address)


@writing(Scope.SEND, shared=True)
async def _charge(access: Access, store: AccountStore) -> None:
    await limits.take(store.engine, _POSTS, store.account)


async def _post(access: Access, url: str) -> None:
    """Outside any operation, so that a slow list holds no place in admission."""
    guard = access.service.guard
    try:
        checked_url(url, access.service.webhook_networks)
    except InvalidRequest:
        raise ListRefused("The list's address is not one that this server may post to.") from None
    await _charge(access)
    try:
        async with guard.places:
            status = await guard.post(url, _FORM, b"List-Unsubscribe=One-Click")
    except Unreachable as trouble:
        raise ListRefused(f"The list could not be reached. {trouble}") from None
    if not 200 <= status < 300:
        raise ListRefused("The list did not accept the request.")

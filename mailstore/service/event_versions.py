"""Whether later mail has changed or cancelled the event of an invitation.

Nothing indexes events. But calendar programs send all news of one from the same address, with its
title in the subject, so a search finds the few messages that are worth reading.
"""

import asyncio
from contextlib import suppress
from textwrap import shorten

from mailstore.errors import InvalidRequest, NotFound, Unavailable
from mailstore.mail.model.orders import Order
from mailstore.mail.model.values import ALL, MessageRecord
from mailstore.mime.authentication import failed_dmarc
from mailstore.mime.invitations import Invitation, invitation_of
from mailstore.mime.message import Mail
from mailstore.service import content, queries
from mailstore.service.access import Access

MAX_EXAMINED = 10

_TITLE_CHARACTERS = 40
_PATIENCE = 5  # seconds; after an import, a search waits for the index


async def latest_version(
    access: Access, record: MessageRecord, heading: Mail, event: Invitation
) -> Invitation:
    """`event`, which is that of `record`, unless its sender has sent a later word on it."""
    versions = [event]
    for other in await _later_mail(access, record, heading, event):
        with suppress(NotFound):  # it was deleted meanwhile
            async with access.room_for(other.fixed.size):
                news = await content.from_mail(access, other, _believed_event)
            if news and _speaks_of(news, event):
                versions.append(news)
    return max(reversed(versions), key=lambda version: version.sequence)


async def _later_mail(
    access: Access, record: MessageRecord, heading: Mail, event: Invitation
) -> list[MessageRecord]:
    """Oldest first. An invitation can be answered even while mail cannot be searched."""
    if heading.sender is None:
        return []
    q = f"from:{_quoted(heading.sender.email)} in:anywhere -in:spam smaller:1M"
    title = shorten((event.summary or "")[:1000], _TITLE_CHARACTERS, placeholder="")
    if any(map(str.isalnum, title)):
        q += f" subject:{_quoted(title)}"
    query, window = queries.Query(ALL, Order.DATE, q=q), queries.Window(0, MAX_EXAMINED)
    try:
        async with asyncio.timeout(_PATIENCE):
            found = await queries.list_records(access, query, window)
    except (InvalidRequest, Unavailable, TimeoutError):
        return []
    return sorted((one for one in found.items if _arrival(one) > _arrival(record)), key=_arrival)


def _quoted(words: str) -> str:
    return '"{}"'.format(words.replace('"', " "))


def _arrival(record: MessageRecord) -> tuple[int, int]:
    return record.fixed.received_at, record.number


def _believed_event(mail: Mail) -> Invitation | None:
    return None if failed_dmarc(mail) else invitation_of(mail)


def _speaks_of(news: Invitation, event: Invitation) -> bool:
    """Cancelling a series cancels each of its occurrences (RFC 5546 section 3.2.5)."""
    if news.method not in ("REQUEST", "CANCEL") or not (news.organizer and event.organizer):
        return False
    if (news.uid, news.organizer.email.lower()) != (event.uid, event.organizer.email.lower()):
        return False
    ends_series = news.is_cancelled and news.recurrence_id is None
    return ends_series or news.recurrence_id == event.recurrence_id

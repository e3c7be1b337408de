"""An Email's id, which is its message's with the number of its thread.

An Email never changes its thread. So when threads are merged, those that move are destroyed and
created again under new ids (RFC 8621 section 3).
"""

from collections.abc import Iterable

from mailstore.jmap.call import Call
from mailstore.mail.model.ids import Ids, number_in
from mailstore.mail.model.values import Head, MessageRecord
from mailstore.service import queries
from mailstore.service.mirroring.finding import InThread
from mailstore.service.mirroring.history import Step


def email_id(ids: Ids, message: int, thread: int) -> str:
    return f"{ids.message(message)}-{thread:x}"


def id_of_record(ids: Ids, record: MessageRecord) -> str:
    return email_id(ids, record.number, record.state.thread)


def id_of_step(ids: Ids, step: Step) -> str:
    return email_id(ids, step.number, step.thread)


def find_email(ids: Ids, id: str) -> InThread | None:
    message, _, digits = id.partition("-")
    number, thread = ids.find_message(message), number_in(digits)
    return (number, thread) if number and thread else None


async def records_of(call: Call, wanted: Iterable[str]) -> tuple[dict[str, MessageRecord], Head]:
    """Of those that exist."""
    ids, wanted = call.access.ids, list(wanted)
    found, head = call.batch.found.get(call.access.account.id, ({}, None))
    if head is None or not all(id in found for id in wanted):
        numbers = [named[0] for id in wanted if (named := find_email(ids, id))]
        rows = await queries.find_records(call.access, numbers)
        found, head = {id_of_record(ids, record): record for record in rows.items}, rows.head
    return {id: found[id] for id in wanted if id in found}, head

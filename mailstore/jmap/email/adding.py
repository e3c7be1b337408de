"""The three ways to add an Email: from its properties, from a blob, and from another account."""

import time
from functools import partial

from mailstore.errors import MailstoreError, NotFound, StoreError
from mailstore.jmap.call import Call
from mailstore.jmap.email import composing
from mailstore.jmap.email.getting import keyword_names, keywords_of
from mailstore.jmap.email.ids import id_of_record, id_of_step, records_of
from mailstore.jmap.email.revisions import first_revision, refusal_for
from mailstore.jmap.errors import Json, SetError, invalid_properties, not_found
from mailstore.jmap.standard.getting import require_few
from mailstore.jmap.standard.setting import Logged, Outcome
from mailstore.jmap.values import Date, Shape, arguments_as, properties_as, seconds
from mailstore.mail.model.revisions import Revision
from mailstore.service.mirroring import blobs, filing, history
from mailstore.service.mirroring.history import Kind, StateMismatch, Unchanged
from mailstore.service.spool import Spool


class _Filing(Shape):
    mailbox_ids: Json | None = None
    keywords: Json | None = None
    received_at: Date | None = None


class _Imported(_Filing, kw_only=True):
    blob_id: str


class _Copied(_Filing, kw_only=True):
    id: str


class _Import(Shape):
    emails: dict[str, Json]
    if_in_state: str | None = None


class _Copy(Shape):
    from_account_id: str
    create: dict[str, Json]
    if_from_in_state: str | None = None
    if_in_state: str | None = None
    on_success_destroy_original: bool = False
    destroy_from_if_in_state: str | None = None


async def create(outcome: Outcome, properties: Json) -> Json:
    rest = dict(properties)
    own = {name: rest.pop(name) for name in _Filing.__struct_encode_fields__ if name in rest}
    received_at = seconds(properties_as(_Filing, own).received_at)
    revision = first_revision(outcome.call, own)
    with await composing.compose(outcome.call, rest) as raw:
        at = int(time.time()) if received_at is None else received_at
        return await _add(outcome, raw, revision, at)


async def import_(call: Call, arguments: Json) -> Json:
    given = arguments_as(_Import, arguments)
    require_few(given.emails)
    logged = await Logged.begin(call, Kind.MESSAGES, given.if_in_state)
    await logged.outcome.create_each(given.emails, partial(_import, logged.outcome))
    return await _response(logged)


async def copy(call: Call, arguments: Json) -> Json:
    given = arguments_as(_Copy, arguments)
    require_few(given.create)
    source = await call.source(given.from_account_id)
    if given.if_from_in_state is not None:
        await history.check(source.access, Unchanged(Kind.MESSAGES, given.if_from_in_state))
    logged = await Logged.begin(call, Kind.MESSAGES, given.if_in_state)
    await logged.outcome.create_each(given.create, partial(_copy, logged.outcome, source))
    if given.on_success_destroy_original and logged.outcome.created:
        implied = {
            "accountId": given.from_account_id,
            "ifInState": given.destroy_from_if_in_state,
            "destroy": [given.create[each]["id"] for each in logged.outcome.created],
        }
        call.batch.implied.append(("Email/set", implied))
    return {"fromAccountId": given.from_account_id} | await _response(logged)


async def _import(outcome: Outcome, properties: Json) -> Json:
    given, revision = properties_as(_Imported, properties), first_revision(outcome.call, properties)
    try:
        raw = await blobs.download(outcome.call.access, given.blob_id)
    except NotFound as error:
        raise invalid_properties(str(error), "blobId") from None
    with raw:
        return await _add(outcome, raw, revision, seconds(given.received_at))


async def _copy(outcome: Outcome, source: Call, properties: Json) -> Json:
    given = properties_as(_Copied, properties)
    records, head = await records_of(source, [id := source.real_id(given.id)])
    if (original := records.get(id)) is None:
        raise not_found()
    keywords = keywords_of(original.state, await keyword_names(source, [original], head))
    revision = first_revision(outcome.call, {"keywords": keywords} | properties)
    received_at = seconds(given.received_at) if given.received_at else original.fixed.received_at
    with await blobs.download(source.access, source.access.ids.message(original.number)) as raw:
        return await _add(outcome, raw, revision, received_at)


async def _add(outcome: Outcome, raw: Spool, revision: Revision, received_at: int | None) -> Json:
    access = outcome.call.access
    try:
        record = await filing.add(access, raw, revision, received_at, outcome.condition)
    except filing.NotAMessage as error:
        raise SetError("invalidEmail", str(error)) from None
    except (StateMismatch, StoreError):
        raise
    except MailstoreError as error:
        raise refusal_for(error) from None
    return {
        "id": id_of_record(access.ids, record),
        "blobId": access.ids.message(record.number),
        "threadId": access.ids.thread(record.state.thread),
        "size": record.fixed.size,
    }


async def _response(logged: Logged) -> Json:
    id_of = partial(id_of_step, logged.outcome.call.access.ids)
    return await logged.states(id_of) | logged.outcome.response("created")

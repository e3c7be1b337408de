"""Email/query, Email/queryChanges and SearchSnippet/get."""

from html import escape

from mailstore.errors import AnchorNotFound, InvalidRequest, StateTooOld
from mailstore.jmap.call import Call
from mailstore.jmap.email.filters import query_for
from mailstore.jmap.email.ids import email_id, find_email, id_of_record, records_of
from mailstore.jmap.errors import Json
from mailstore.jmap.limits import MAX_OBJECTS, MAX_RESULTS
from mailstore.jmap.standard.getting import require_few
from mailstore.jmap.standard.querying import Query, QueryChanges, Selection
from mailstore.jmap.values import Shape, arguments_as
from mailstore.mail.model.criteria import EVERYTHING
from mailstore.mail.model.message_queries import MessageQuery
from mailstore.mail.model.values import MessageRecord
from mailstore.service.mirroring import finding
from mailstore.service.mirroring.finding import Snippet

_PREVIEW_BYTES = 255  # RFC 8621 section 5


class _Query(Query):
    collapse_threads: bool = False


class _QueryChanges(QueryChanges):
    collapse_threads: bool = False


class _Snippets(Shape):
    email_ids: list[str]
    filter: Json | None = None


async def query(call: Call, arguments: Json) -> Json:
    given, access = arguments_as(_Query, arguments), call.access
    asked, anchor = await query_for(call, given, given.collapse_threads), None
    if given.anchor is not None and not (
        anchor := find_email(access.ids, call.real_id(given.anchor))
    ):
        raise AnchorNotFound("The anchor is not among the results.")
    offset = given.anchor_offset if anchor else given.position
    limit = MAX_RESULTS if given.limit is None else min(given.limit, MAX_RESULTS)
    results, head = await finding.page(access, asked, anchor, offset, limit)
    found = {id_of_record(access.ids, record): record for record in results.records}
    call.batch.found[access.account.id] = found, head
    page, state = results.page, str(head.state)
    response = given.response(list(found), page.position, page.total, state)
    if results.is_fleeting:  # attachments are still being read
        response |= {"queryState": f"{state}+{page.total}", "canCalculateChanges": False}
    return response if limit == given.limit else response | {"limit": limit}


async def query_changes(call: Call, arguments: Json) -> Json:
    given, ids = arguments_as(_QueryChanges, arguments), call.access.ids
    asked = await query_for(call, given, given.collapse_threads)
    try:
        found, head = await finding.changes(call.access, asked, given.since_query_state)
    except InvalidRequest as error:
        raise StateTooOld(str(error)) from None
    removed = [email_id(ids, *message) for message in found.removed]
    added = ((index, email_id(ids, *message)) for index, message in found.added)
    return given.response(removed, added, found.total, str(head.state))


async def all_messages(call: Call, *, one_a_thread: bool = False) -> list[MessageRecord]:
    """For a get that names no ids, which only a small account can answer."""
    everything = MessageQuery(EVERYTHING, collapses_threads=one_a_thread)
    results, _ = await finding.page(call.access, everything, None, 0, MAX_OBJECTS + 1)
    require_few(results.records)
    return results.records


async def snippets(call: Call, arguments: Json) -> Json:
    given = arguments_as(_Snippets, arguments)
    require_few(wanted := list(dict.fromkeys(map(call.real_id, given.email_ids))))
    asked = await query_for(call, Selection(filter=given.filter), collapses_threads=False)
    records, _ = await records_of(call, wanted)
    found = await finding.snippets(call.access, asked.criteria, list(records.values()))
    return {
        "list": [
            {
                "emailId": id,
                "subject": subject and _marked(subject),
                "preview": text and _preview(text),
            }
            for id, (subject, text) in zip(records, found, strict=True)
        ],
        "notFound": [id for id in wanted if id not in records] or None,
    }


def _marked(snippet: Snippet, length: int | None = None) -> str:
    text, pieces, at = snippet.text[:length], [], 0
    for start, end in snippet.ranges:
        if start < len(text):
            before, match = (escape(it, quote=False) for it in (text[at:start], text[start:end]))
            pieces.append(f"{before}<mark>{match}</mark>")
            at = end
    return "".join(pieces) + escape(text[at:], quote=False)


def _preview(snippet: Snippet) -> str:
    length = len(snippet.text)
    while (excess := len((html := _marked(snippet, length)).encode()) - _PREVIEW_BYTES) > 0:
        length -= max(excess // 16, 1)
    return html

"""The type Thread (RFC 8621 section 3)."""

from mailstore.jmap.call import Call
from mailstore.jmap.email.ids import email_id
from mailstore.jmap.email.searching import all_messages
from mailstore.jmap.errors import Json
from mailstore.jmap.standard import getting
from mailstore.jmap.standard.changes import Since, from_log
from mailstore.jmap.values import arguments_as, only
from mailstore.service.mirroring import finding
from mailstore.service.mirroring.history import Kind


async def get(call: Call, arguments: Json) -> Json:
    get, ids = arguments_as(getting.Get, arguments), call.access.ids
    names, wanted = get.wanted_properties(("id", "emailIds")), get.wanted_ids(call)
    if wanted is None:
        numbers = [each.state.thread for each in await all_messages(call, one_a_thread=True)]
    else:
        numbers = list(filter(None, map(ids.find_thread, wanted)))
    threads, head = await finding.threads(call.access, numbers)
    found = {}
    for thread, members in threads.items():
        emails = [email_id(ids, number, thread) for number in members]
        found[ids.thread(thread)] = only(names, {"id": ids.thread(thread), "emailIds": emails})
    return getting.response(wanted, found, str(head.state))


async def changes(call: Call, arguments: Json) -> Json:
    since, id_of = arguments_as(Since, arguments), call.access.ids.thread
    return (await from_log(call.access, since, Kind.THREADS, lambda it: id_of(it.number))).json

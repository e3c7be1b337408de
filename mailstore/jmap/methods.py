"""Every method, with the capability that a request must name to use it."""

from collections.abc import Awaitable, Callable

from mailstore.jmap.call import Call
from mailstore.jmap.email import adding, changing, getting, searching
from mailstore.jmap.errors import Json
from mailstore.jmap.session import CORE, MAIL, QUOTA, SUBMISSION, VACATION
from mailstore.jmap.types import (
    blob,
    identity,
    mailbox,
    push_subscription,
    quota,
    submission,
    thread,
    vacation,
)

Method = Callable[[Call, Json], Awaitable[Json]]


async def _echo(call: Call, arguments: Json) -> Json:
    return arguments


_BY_CAPABILITY: dict[str, dict[str, Method]] = {
    CORE: {
        "Core/echo": _echo,
        "Blob/copy": blob.copy,
        "PushSubscription/get": push_subscription.get,
        "PushSubscription/set": push_subscription.set_,
    },
    MAIL: {
        "Mailbox/get": mailbox.get,
        "Mailbox/changes": mailbox.changes,
        "Mailbox/query": mailbox.query,
        "Mailbox/queryChanges": mailbox.query_changes,
        "Mailbox/set": mailbox.set_,
        "Thread/get": thread.get,
        "Thread/changes": thread.changes,
        "Email/get": getting.get,
        "Email/changes": getting.changes,
        "Email/parse": getting.parse,
        "Email/query": searching.query,
        "Email/queryChanges": searching.query_changes,
        "Email/set": changing.set_,
        "Email/copy": adding.copy,
        "Email/import": adding.import_,
        "SearchSnippet/get": searching.snippets,
    },
    SUBMISSION: {
        "Identity/get": identity.LIST.get,
        "Identity/changes": identity.LIST.changes,
        "Identity/set": identity.set_,
        "EmailSubmission/get": submission.LIST.get,
        "EmailSubmission/changes": submission.LIST.changes,
        "EmailSubmission/query": submission.LIST.query,
        "EmailSubmission/queryChanges": submission.LIST.query_changes,
        "EmailSubmission/set": submission.set_,
    },
    VACATION: {"VacationResponse/get": vacation.LIST.get, "VacationResponse/set": vacation.set_},
    QUOTA: {
        "Quota/get": quota.LIST.get,
        "Quota/changes": quota.changes,
        "Quota/query": quota.LIST.query,
        "Quota/queryChanges": quota.LIST.query_changes,
    },
}

METHODS = {
    name: (capability, method)
    for capability, methods in _BY_CAPABILITY.items()
    for name, method in methods.items()
}
WITHOUT_ACCOUNT = ("Core/echo", "PushSubscription/get", "PushSubscription/set")


def is_write(name: str) -> bool:
    return name.endswith(("/set", "/copy", "/import"))

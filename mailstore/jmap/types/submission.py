"""The type EmailSubmission (RFC 8621 section 7)."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from mailstore.errors import Conflict, Forbidden, InvalidRequest, NotFound, RateLimited, TooLarge
from mailstore.jmap.call import Call
from mailstore.jmap.email.ids import email_id, records_of
from mailstore.jmap.errors import Json, SetError, invalid_properties
from mailstore.jmap.standard.lists import ShortList
from mailstore.jmap.standard.patches import changes_in
from mailstore.jmap.standard.setting import Set
from mailstore.jmap.values import Date, Shape, arguments_as, properties_as, utc_date
from mailstore.mail.model.submissions import Tracked
from mailstore.mail.model.values import MAX_MESSAGE_BYTES, Delivery
from mailstore.service.mirroring import senders, sending

_PROPERTIES = (
    *("id", "identityId", "emailId", "threadId", "envelope", "sendAt", "undoStatus"),
    *("deliveryStatus", "dsnBlobIds", "mdnBlobIds"),
)
_FATES = {
    "sent": ("unknown", "250 2.0.0 Accepted"),
    "failed": ("no", "550 5.0.0 Failed"),
    "cancelled": ("no", "550 5.0.0 Cancelled"),
}
_QUEUED = ("queued", "450 4.0.0 Queued")


class _Address(Shape):
    email: str
    parameters: dict[str, str | None] | None = None


class _Envelope(Shape):
    mail_from: _Address
    rcpt_to: list[_Address]


class _New(Shape):
    identity_id: str
    email_id: str
    envelope: _Envelope | None = None


class _Set(Set):
    on_success_update_email: dict[str, Json] | None = None
    on_success_destroy_email: list[str] | None = None


async def _load(call: Call) -> dict[str, Tracked]:
    return {each.submission.id: each for each in await sending.tracked(call.access)}


def _describe(call: Call, tracked: Tracked) -> Json:
    (it, status), ids = tracked, call.access.ids
    return {
        "id": it.id,
        "identityId": it.identity,
        "emailId": email_id(ids, it.message, it.thread),
        "threadId": ids.thread(it.thread),
        "envelope": {
            "mailFrom": {"email": it.sender, "parameters": None},
            "rcptTo": [{"email": each, "parameters": None} for each in it.recipients],
        },
        "sendAt": utc_date(it.send_at),
        "undoStatus": status,
        "deliveryStatus": it.delivery and dict(_fates(it.recipients, it.delivery)),
        "dsnBlobIds": [],
        "mdnBlobIds": [],
    }


def _fates(recipients: tuple[str, ...], delivery: Delivery) -> Iterator[tuple[str, Json]]:
    """The store names only the first few that it has not reached. Then the rest are left out."""
    unsent = {each.email: each for each in delivery.unsent}
    for email in recipients if len(unsent) + delivery.sent == len(recipients) else unsent:
        known = unsent.get(email)
        delivered, reply = _FATES.get(known.status if known else "sent", _QUEUED)
        if known and known.detail:
            reply = known.detail.partition(sending.ANSWERED)[2] or f"{reply}: {known.detail}"
        yield email, {"smtpReply": reply, "delivered": delivered, "displayed": "unknown"}


def _sent_at(submission: Json) -> datetime:
    return datetime.fromisoformat(submission["sendAt"])


LIST = ShortList(
    _load,
    _describe,
    _PROPERTIES,
    conditions={
        "identityIds": (set[str], lambda it, ids: it["identityId"] in ids),
        "emailIds": (set[str], lambda it, ids: it["emailId"] in ids),
        "threadIds": (set[str], lambda it, ids: it["threadId"] in ids),
        "undoStatus": (str, lambda it, status: it["undoStatus"] == status),
        "before": (Date, lambda it, date: _sent_at(it) < date),
        "after": (Date, lambda it, date: _sent_at(it) >= date),
    },
    sorts={"emailId": "emailId", "threadId": "threadId", "sentAt": "sendAt", "sendAt": "sendAt"},
)


async def set_(call: Call, arguments: Json) -> Json:
    given, emails = arguments_as(_Set, arguments), dict[str, str]()

    async def create(properties: Json) -> Json:
        made = await _create(call, properties)
        emails[made["id"]] = made["emailId"]
        return made

    async def update(old: Tracked, patch: Json) -> None:
        await _update(call, was := _describe(call, old), patch)
        emails[was["id"]] = was["emailId"]

    async def destroy(old: Tracked) -> None:
        await sending.forget(call.access, old.submission.id)
        emails[old.submission.id] = _describe(call, old)["emailId"]

    response = await LIST.set(call, given, create, update, destroy)
    patches = (given.on_success_update_email or {}).items()
    updates = {emails[id]: patch for key, patch in patches if (id := call.real_id(key)) in emails}
    doomed = map(call.real_id, given.on_success_destroy_email or ())
    if (destroys := [emails[id] for id in doomed if id in emails]) or updates:
        implied = {"accountId": call.access.account.id, "update": updates, "destroy": destroys}
        call.batch.implied.append(("Email/set", implied))
    return response


async def _create(call: Call, properties: Json) -> Json:
    new, access = properties_as(_New, properties), call.access
    identity = call.real_id(new.identity_id)
    if all(each.id != identity for each in await senders.identities(access)):
        raise invalid_properties("There is no such identity.", "identityId")
    records, _ = await records_of(call, [email := call.real_id(new.email_id)])
    if email not in records:
        raise invalid_properties("There is no such message.", "emailId")
    envelope, at = None, None
    if new.envelope:
        envelope = (new.envelope.mail_from.email, [each.email for each in new.envelope.rcpt_to])
        at = _release_time(new.envelope)
    with _refusals():
        made = await sending.submit(access, records[email], identity, envelope, at)
    return _describe(call, Tracked(made, "pending" if made.waits_as else "final"))


async def _update(call: Call, old: Json, patch: Json) -> None:
    wanted = changes_in(patch, old, ["undoStatus"]).get("undoStatus", old["undoStatus"])
    if wanted not in (old["undoStatus"], "canceled"):
        raise invalid_properties("A submission can only be canceled.", "undoStatus")
    if wanted != old["undoStatus"]:
        try:
            await sending.cancel(call.access, old["id"])
        except Conflict as error:
            raise SetError("cannotUnsend", str(error)) from None


def _release_time(envelope: _Envelope) -> int | None:
    """RFC 4865. Any other parameter would not be honoured, so it is refused."""
    given = {name.upper(): it for name, it in (envelope.mail_from.parameters or {}).items()}
    if any(each.parameters for each in envelope.rcpt_to):
        raise invalid_properties("A recipient takes no parameters.", "envelope")
    match list(given.items()):
        case []:
            return None
        case [("HOLDFOR", str(text))] if text.isascii() and text.isdigit() and len(text) < 10:
            at = int(time.time()) + int(text)
        case [("HOLDUNTIL", text)]:
            at = int(properties_as(Date, text, "envelope").timestamp())
        case _:
            raise invalid_properties("The sender takes HOLDFOR or HOLDUNTIL alone.", "envelope")
    if at > time.time() + sending.FURTHEST:
        raise invalid_properties("That is later than maxDelayedSend allows.", "envelope")
    return at


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except sending.NoRecipients as error:
        raise SetError("noRecipients", str(error)) from None
    except sending.InvalidRecipients as error:
        raise SetError("invalidRecipients", str(error), invalidRecipients=error.emails) from None
    except sending.TooManyRecipients as error:
        raise SetError("tooManyRecipients", str(error), maxRecipients=error.most) from None
    except sending.ForeignAuthor as error:
        raise SetError("forbiddenFrom", str(error)) from None
    except sending.ForeignSender as error:
        raise SetError("forbiddenMailFrom", str(error)) from None
    except (Forbidden, RateLimited) as error:
        raise SetError("forbiddenToSend", str(error)) from None
    except TooLarge as error:
        raise SetError("tooLarge", str(error), maxSize=MAX_MESSAGE_BYTES) from None
    except NotFound as error:
        raise invalid_properties(str(error), "emailId") from None
    except InvalidRequest as error:
        raise SetError("invalidEmail", str(error)) from None

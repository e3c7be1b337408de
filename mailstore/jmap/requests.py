"""A request's calls, each in its turn (RFC 8620 section 3)."""

import logging
from collections.abc import Collection

import msgspec
import orjson

from mailstore.errors import MailstoreError
from mailstore.jmap import errors, session
from mailstore.jmap.call import Batch, Call
from mailstore.jmap.errors import Json, MethodError, RequestError, invalid_arguments
from mailstore.jmap.limits import MAX_CALLS
from mailstore.jmap.methods import METHODS, WITHOUT_ACCOUNT, is_write
from mailstore.jmap.references import Invocation, resolved
from mailstore.offloading import offload
from mailstore.service.access import Access
from mailstore.service.spool import Spool

log = logging.getLogger(__name__)


class _Request(msgspec.Struct, rename="camel"):
    using: list[str]
    method_calls: list[Invocation]
    created_ids: dict[str, str] | None = None


async def answer(own: Access, body: bytes, into: Spool) -> None:
    request = await offload(own.account.id, len(body), lambda: _read(body))
    session_state = await session.state_of(own)
    batch = Batch(own, frozenset(request.using), dict(request.created_ids or {}))
    responses: list[Invocation] = []
    await into.write(b'{"methodResponses":[')

    async def make(invocation: Invocation, using: Collection[str]) -> None:
        response, text = await _respond(batch, invocation, using, responses)
        await into.write(b"," * bool(responses) + text)
        responses.append(response)
        batch.room -= len(text)

    for invocation in request.method_calls:
        await make(invocation, batch.using)
        while batch.implied:  # the client has not named these, so `using` need not have them
            await make((*batch.implied.pop(0), invocation[2]), session.CAPABILITIES)
    rest: Json = {"sessionState": session_state}
    if request.created_ids is not None:
        rest["createdIds"] = batch.created_ids
    await into.write(b"]," + orjson.dumps(rest)[1:])


def _read(body: bytes) -> _Request:
    try:
        request = msgspec.convert(orjson.loads(body), _Request)
    except orjson.JSONDecodeError as error:
        raise RequestError("notJSON", f"The body is not JSON: {error}.") from None
    except msgspec.ValidationError as error:
        raise RequestError("notRequest", f"{str(error)[:300]}.") from None
    if unknown := [each for each in request.using if each not in session.CAPABILITIES]:
        raise RequestError("unknownCapability", f"This server lacks {unknown[0][:100]!r}.")
    if len(request.method_calls) > MAX_CALLS:
        most = f"A request may have {MAX_CALLS} calls."
        raise RequestError("limit", most, limit="maxCallsInRequest")
    return request


async def _respond(
    batch: Batch, invocation: Invocation, using: Collection[str], earlier: list[Invocation]
) -> tuple[Invocation, bytes]:
    """What a write has done is told whatever room is left."""
    name, arguments, call_id = invocation
    try:
        response = (name, await _call(batch, name, using, resolved(arguments, earlier)), call_id)
        text = orjson.dumps(response)
        batch.require_room(0 if is_write(name) and batch.room > 0 else len(text))
        return response, text
    except MethodError as error:
        refusal = error
    except MailstoreError as error:
        refusal = errors.of_call(error)
    except orjson.JSONEncodeError:
        refusal = invalid_arguments("The arguments are nested too deeply.")
    except Exception:
        log.exception("A call of %s crashed", name)
        kind = "serverPartialFail" if is_write(name) else "serverFail"
        refusal = MethodError(kind, "The server met an error of its own. Its log has the details.")
    response = ("error", refusal.json, call_id)
    return response, orjson.dumps(response)


async def _call(batch: Batch, name: str, using: Collection[str], arguments: Json) -> Json:
    capability, method = METHODS.get(name, ("", None))
    if method is None or capability not in using:
        raise MethodError("unknownMethod", "No capability in `using` has that method.")
    batch.require_room(1)
    if is_write(name):
        batch.found.clear()
    if name in WITHOUT_ACCOUNT:
        return await method(Call(batch, batch.own), arguments)
    if not isinstance(account := arguments.pop("accountId", None), str):
        raise invalid_arguments("The call needs an accountId.")
    access = await batch.access_to(account)
    is_read_only = session.is_read_only(access.rights, access.share)
    if is_read_only and is_write(name) and not (access.share and name == "Mailbox/set"):
        # Any delegate may subscribe, and the service refuses it all else.
        raise MethodError("accountReadOnly", "You may only read this account.")
    return {"accountId": account} | await method(Call(batch, access), arguments)

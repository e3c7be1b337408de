"""Copying blobs between accounts (RFC 8620 section 6.3)."""

from mailstore.errors import MailstoreError
from mailstore.jmap import errors
from mailstore.jmap.call import Call
from mailstore.jmap.errors import Json
from mailstore.jmap.standard.getting import require_few
from mailstore.jmap.values import Shape, arguments_as
from mailstore.service.mirroring import blobs


class _Copy(Shape):
    from_account_id: str
    blob_ids: list[str]


async def copy(call: Call, arguments: Json) -> Json:
    given = arguments_as(_Copy, arguments)
    require_few(given.blob_ids)
    source, copied, refused = await call.source(given.from_account_id), {}, {}
    for id in dict.fromkeys(given.blob_ids):
        try:
            with await blobs.download(source.access, id) as content:
                copied[id] = (await blobs.upload(call.access, content, "")).id
        except MailstoreError as error:
            refused[id] = errors.of_object(error).json
    outcome = {"copied": copied or None, "notCopied": refused or None}
    return {"fromAccountId": given.from_account_id} | outcome

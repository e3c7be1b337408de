"""Serving a stranger's bytes so that no browser runs them."""

import re
from collections.abc import AsyncGenerator

from fastapi import Request, Response

from mailstore.api.answers import STATE_HEADER
from mailstore.api.head import is_head
from mailstore.api.problems import problem
from mailstore.api.ranges import part_wanted
from mailstore.errors import MailstoreError
from mailstore.http.attachments import INERT, attachment_headers, guards
from mailstore.http.streaming import Generated, response_from
from mailstore.mail.model.values import Head
from mailstore.service.content import WHOLE, File
from mailstore.service.previews import Page
from mailstore.service.spool import Spool

_MEDIA_TYPE = re.compile(r"[a-z]+/[a-z0-9][a-z0-9.+_-]{0,126}")
_ACTIVE = re.compile(r"^multipart/|html|[/+]xml|xsl|svg|script|css|wasm")
_FRAME_POLICY = (
    "default-src 'none'; img-src 'self' data:{remote}; style-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'; "
    "sandbox allow-same-origin allow-popups allow-popups-to-escape-sandbox"
)


class RangeNotSatisfiable(MailstoreError):
    code = "range_not_satisfiable"
    status = 416


async def download(request: Request, file: File, etag: str, head: Head) -> Response:
    """`file` has the bytes that `part_wanted` named."""
    name, media_type = file.name, file.content_type
    if _ACTIVE.search(media_type) or not _MEDIA_TYPE.fullmatch(media_type):
        media_type = "application/octet-stream"
    headers = _attachment(name, media_type, head) | {"Accept-Ranges": "bytes", "ETag": etag}
    body, span, size = file.excerpt
    if is_head(request) or part_wanted(request, etag) == WHOLE or not size:
        return await response_from(body, headers | {"Content-Length": str(size)})
    if not span:
        refusal = problem(RangeNotSatisfiable(f"The range has none of the {size:,} bytes."))
        refusal.headers["Content-Range"] = f"bytes */{size}"
        return refusal
    headers["Content-Range"] = f"bytes {span[0]}-{span[-1]}/{size}"
    return await response_from(body, headers, 206)


def streamed_download(
    pieces: AsyncGenerator[bytes, None], name: str, media_type: str, head: Head
) -> Response:
    unbuffered = {"X-Accel-Buffering": "no"}  # or nginx would copy it all to its disk
    return Generated(pieces, _attachment(name, media_type, head) | unbuffered)


async def zip_download(archive: Spool, head: Head) -> Response:
    """It gives no name, so that a link can."""
    headers = {"Content-Type": "application/zip", "Content-Disposition": "attachment"}
    return await response_from(archive, _guards(head) | headers)


async def previewed(page: Page, head: Head) -> Response:
    headers = {"Content-Type": page.content_type, "Mailstore-Pages": str(page.pages)}
    return await response_from(page.body, _guards(head) | headers)


async def framed(document: Spool, head: Head, *, remote: bool) -> Response:
    policy = _FRAME_POLICY.format(remote=" https: http:" if remote else "")
    headers = _guards(head, policy) | {"Content-Type": "text/html; charset=utf-8"}
    return await response_from(document, headers)


def _guards(head: Head, policy: str = INERT) -> dict[str, str]:
    return guards(policy) | {STATE_HEADER: str(head.state)}


def _attachment(name: str, media_type: str, head: Head) -> dict[str, str]:
    return attachment_headers(name, media_type) | {STATE_HEADER: str(head.state)}

"""Serving a stranger's bytes so that no browser runs them."""

import re
from collections.abc import AsyncIterator
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse

from mailstore.api.answers import STATE_HEADER
from mailstore.mail.model.values import Head

_PIECE = 1 << 20
_MEDIA_TYPE = re.compile(r"[a-z]+/[a-z0-9][a-z0-9.+_-]{0,126}")
_ACTIVE = re.compile(r"^multipart/|html|[/+]xml|xsl|svg|script|css|wasm")
_FRAME_POLICY = (
    "default-src 'none'; img-src 'self' data:{remote}; style-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'; "
    "sandbox allow-same-origin allow-popups allow-popups-to-escape-sandbox"
)


def download(content: bytes, media_type: str, name: str, head: Head) -> Response:
    if _ACTIVE.search(media_type) or not _MEDIA_TYPE.fullmatch(media_type):
        media_type = "application/octet-stream"
    name = re.sub(r"[\x00-\x1f\x7f/\\\u202a-\u202e\u2066-\u2069]", "_", name)[-200:]
    plain = re.sub(r'[^ -~]|["%]', "_", name)
    headers = _guards(head, "default-src 'none'; sandbox") | {
        "Content-Type": media_type,  # here, so that no charset is claimed for it
        "Content-Length": str(len(content)),
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}",
    }
    if len(content) <= _PIECE:
        return Response(content, headers=headers)
    return StreamingResponse(_pieces(content), headers=headers)


def framed(document: bytes, head: Head, *, remote: bool) -> Response:
    policy = _FRAME_POLICY.format(remote=" https: http:" if remote else "")
    return Response(document, headers=_guards(head, policy), media_type="text/html")


def _guards(head: Head, policy: str) -> dict[str, str]:
    return {
        STATE_HEADER: str(head.state),
        "Cache-Control": "no-store",
        "Content-Security-Policy": policy,
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
        "X-DNS-Prefetch-Control": "off",
    }


async def _pieces(content: bytes) -> AsyncIterator[memoryview]:
    for start in range(0, len(content), _PIECE):
        yield memoryview(content)[start : start + _PIECE]

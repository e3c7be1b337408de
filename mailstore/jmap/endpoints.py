"""JMAP's five URLs, and signing in to them. No cookie counts here."""

from base64 import b64decode
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager
from http import HTTPStatus

import orjson
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from mailstore.errors import MailstoreError, TryLater, Unauthorized
from mailstore.http.attachments import attachment_headers
from mailstore.http.requests import client_of, service_of
from mailstore.http.streaming import body_of, bounded, response_from
from mailstore.jmap import events, limits, requests, session
from mailstore.jmap.call import enter
from mailstore.jmap.errors import Json, RequestError
from mailstore.mime.compose_fields import media_type
from mailstore.service.access import Access
from mailstore.service.mirroring import blobs
from mailstore.service.sign_in import requests as signing_in
from mailstore.service.spool import Spool, filling

Endpoint = Callable[[Request, Access], Awaitable[Response]]

_JSON = {"Content-Type": "application/json", "Cache-Control": "no-store"}
_CHALLENGE = 'Basic realm="JMAP", charset="UTF-8", Bearer'
_LIMITS = {
    "Request": ("maxConcurrentRequests", limits.MAX_CONCURRENT_REQUESTS, limits.MAX_REQUEST_BYTES),
    "Upload": ("maxConcurrentUpload", limits.MAX_CONCURRENT_UPLOADS, limits.MAX_UPLOAD_BYTES),
}
_under_way = Counter[Hashable]()


async def _session(request: Request, own: Access) -> Response:
    return Response(orjson.dumps(await session.describe(own, str(request.base_url))), headers=_JSON)


async def _api(request: Request, own: Access) -> Response:
    if media_type(request.headers.get("content-type", "")) != "application/json":
        raise RequestError("notJSON", "The body must be sent as application/json.")
    async with (
        _body(request, own, "Request") as body,
        own.service.budget.for_request(own.account.id, body.size),
    ):
        with filling() as json:
            await requests.answer(own, await body.read(), json)
            return await response_from(json, _JSON)


async def _upload(request: Request, own: Access) -> Response:
    access = await enter(own, request.path_params["account"])
    blobs.require_right_to_upload(access)
    async with _body(request, own, "Upload") as body:
        upload = await blobs.upload(access, body, request.headers.get("content-type", ""))
    described = {"blobId": upload.id, "type": upload.content_type, "size": upload.size}
    return Response(orjson.dumps({"accountId": access.account.id} | described), 201, _JSON)


async def _download(request: Request, own: Access) -> Response:
    """The type is the one that was asked for, so the other headers must keep a browser off it."""
    named = request.path_params
    body = await blobs.download(await enter(own, named["account"]), named["blob"])
    kind = media_type(request.query_params.get("type", "").replace(" ", "+"))
    headers = attachment_headers(named["name"] or "download", kind)
    return await response_from(body, headers | {"Cross-Origin-Resource-Policy": "same-origin"})


@asynccontextmanager
async def _body(request: Request, own: Access, thing: str) -> AsyncIterator[Spool]:
    limit, at_once, most = _LIMITS[thing]
    too_large = RequestError(
        "limit", f"The body may have {most:,} bytes.", status=413, limit=f"maxSize{thing}"
    )
    client = (thing, own.actor.credential, client_of(request))
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    if _under_way[client] >= at_once:
        raise RequestError("limit", f"Only {at_once} may be under way.", status=429, limit=limit)
    _under_way[client] += 1
    try:
        receive = bounded(request.receive, most, too_large)
        async with body_of(Request(request.scope, receive)) as body:
            yield body
    finally:
        _under_way[client] -= 1
        if not _under_way[client]:
            del _under_way[client]


async def _sign_in(request: Request) -> Access:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    service, client = service_of(request), client_of(request)
    if scheme.lower() == "bearer":
        return await signing_in.with_token(service, given.strip(), client=client)
    try:
        address, colon, secret = b64decode(given).decode().partition(":")
    except ValueError:
        colon = ""
    if scheme.lower() != "basic" or not colon:
        raise Unauthorized("Send your address and password by Basic, or a token by Bearer.")
    return await signing_in.with_password(service, address, secret, client=client)


def _route(method: str, path: str, endpoint: Endpoint) -> Route:
    async def serve(request: Request) -> Response:
        request.scope["route"] = route  # for the log
        try:
            return await endpoint(request, await _sign_in(request))
        except RequestError as error:
            return _problem(error.status, error.json)
        except ClientDisconnect:
            return _problem(400, {"detail": "The body cannot be read."})
        except MailstoreError as error:
            headers = {"WWW-Authenticate": _CHALLENGE} if isinstance(error, Unauthorized) else {}
            if isinstance(error, TryLater):
                headers["Retry-After"] = str(error.retry_after)
            return _problem(error.status, {"detail": str(error)}, **headers)

    return (route := Route(path, serve, methods=[method], include_in_schema=False))


def _problem(status: int, fields: Json, **headers: str) -> Response:
    whole = {"type": "about:blank", "status": status, "title": HTTPStatus(status).phrase} | fields
    return Response(orjson.dumps(whole), status, headers, "application/problem+json")


ROUTES = (
    _route("POST", "/jmap/api", _api),
    _route("GET", "/jmap/download/{account}/{blob}/{name:path}", _download),
    _route("POST", "/jmap/upload/{account}", _upload),
    _route("GET", "/jmap/events", events.stream),
    _route("GET", "/.well-known/jmap", _session),
)

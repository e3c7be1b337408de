"""Errors as problem documents (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match, Route

from mailstore.api import plain_words
from mailstore.errors import (
    InvalidRequest,
    MailstoreError,
    NotFound,
    ProofWanted,
    TryLater,
    Unauthorized,
    UnknownId,
)

MEDIA_TYPE = "application/problem+json"
_FAULTS_NAMED = 3


class Problem(BaseModel):
    title: str
    status: int
    code: str
    detail: str
    user_message: str = Field("", description="To show a user, if `detail` is too technical.")
    id: str = Field("", description="The id that found nothing, where there is one.")
    methods: list[str] = Field([], description="Where proof of who you are is wanted: the ways.")


class InternalError(MailstoreError):
    code = "internal_error"
    status = 500
    user_message = "Something went wrong on the server. If it happens again, tell your admin."


# Naming this keeps FastAPI from describing its own form of a validation error.
PROBLEMS: dict[int | str, dict[str, Any]] = {
    "default": {
        "description": "A problem with a `code` that a later release adds",
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
}


def problem(error: MailstoreError) -> Response:
    headers = {}
    if isinstance(error, TryLater):
        headers["Retry-After"] = str(error.retry_after)
    if isinstance(error, Unauthorized):
        headers["WWW-Authenticate"] = "Bearer"
    if error.status == HTTPStatus.REQUEST_TIMEOUT:
        headers["Connection"] = "close"  # the rest of the body is not coming (RFC 9110 15.5.9)
    more: dict[str, object] = {"methods": error.methods} if isinstance(error, ProofWanted) else {}
    if isinstance(error, UnknownId):
        more["id"] = error.id.encode(errors="replace").decode()
    if user_message := plain_words.of_error(error):
        more["user_message"] = user_message.encode(errors="replace").decode()
    return _document(error.status, error.code, str(error), headers, **more)


def internal_error(request_id: str) -> Response:
    detail = f"The server met an error of its own. Its log has the details, under {request_id}."
    return problem(InternalError(detail))


def install(app: FastAPI) -> None:
    for kind in (MailstoreError, RequestValidationError, HTTPException, ClientDisconnect):
        app.add_exception_handler(kind, _handle)


async def _handle(request: Request, error: Exception) -> Response:
    match error:
        case MailstoreError():
            return problem(error)
        case RequestValidationError():
            faults = error.errors()[:_FAULTS_NAMED]
            refusal = InvalidRequest(" ".join(map(_fault, faults)))
            return problem(refusal.plainly(plain_words.of_fault(faults[0])))
        case HTTPException(status_code=404):
            return problem(NotFound("There is nothing at that path."))
        case HTTPException(status_code=405):
            detail = f"That path does not take {request.method}."
            return _document(405, "method_not_allowed", detail, {"Allow": _allowed(request)})
        case _ if isinstance(error.__cause__, MailstoreError):  # raised while FastAPI read the body
            return problem(error.__cause__)
        case _:
            return problem(InvalidRequest("The body cannot be read."))


def _allowed(request: Request) -> str:
    """Starlette names the methods of only one of a path's routes (RFC 9110 section 15.5.6)."""
    methods = {
        method
        for route in request.app.routes
        if isinstance(route, Route) and route.matches(request.scope)[0] is Match.PARTIAL
        for method in route.methods or ()
    } or {"GET"}  # the client's files and the probes
    return ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))


def _fault(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return "The body is not JSON."
    if isinstance(fault.get("input"), bytes):
        return "The body must be sent with Content-Type: application/json."
    where = ".".join(map(str, fault["loc"][1:] or fault["loc"]))[:80]
    what = "There is no such field" if fault["type"] == "extra_forbidden" else fault["msg"]
    return f"`{where}`: {what.removeprefix('Value error, ').rstrip('.')}."


def _document(
    status: int, code: str, detail: str, headers: Mapping[str, str], **more: object
) -> Response:
    fields = {
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": code,
        "detail": detail.encode(errors="replace").decode(),
        **more,
    }
    return Response(orjson.dumps(fields), status, headers, MEDIA_TYPE)

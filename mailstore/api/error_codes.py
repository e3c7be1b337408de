"""The errors of each route, in the OpenAPI description.

Most follow from what a route is and takes. It names the others with `refuses`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from fastapi import FastAPI
from fastapi.routing import APIRoute

from mailstore.api.downloads import RangeNotSatisfiable
from mailstore.api.problems import MEDIA_TYPE, InternalError, Problem
from mailstore.errors import (
    AnchorNotFound,
    Conflict,
    EnrolmentRequired,
    Forbidden,
    InvalidRequest,
    MailstoreError,
    NotFound,
    OutcomeUnknown,
    StateTooOld,
    TooLarge,
    TryLater,
    Unauthorized,
    Unavailable,
)
from mailstore.http.streaming import TooSlow

Kind = type[MailstoreError]
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_DECLARED = "mailstore_refuses"
_BY_PARAMETER: dict[str, Kind] = {
    "Idempotency-Key": Conflict,
    "If-Match": Conflict,
    "Mailstore-Min-State": StateTooOld,
    "anchor": AnchorNotFound,
}
_RETRY_AFTER = {"Retry-After": {"description": "Seconds to wait", "schema": {"type": "integer"}}}


def refuses(*kinds: Kind) -> Callable[[Endpoint], Endpoint]:
    """Goes under the route's own decorator."""

    def declare(endpoint: Endpoint) -> Endpoint:
        setattr(endpoint, _DECLARED, kinds)
        return endpoint

    return declare


def describe(app: FastAPI) -> None:
    """It must come after all that adds parameters to the description."""
    plain = app.openapi

    def with_errors() -> dict[str, Any]:
        if app.openapi_schema:
            return app.openapi_schema
        schema = plain()
        declared = {
            route.unique_id: getattr(route.endpoint, _DECLARED, ())
            for route in app.routes
            if isinstance(route, APIRoute)
        }
        schema["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        for path, operations in schema["paths"].items():
            for method, operation in operations.items():
                own = declared.get(operation["operationId"], ())
                operation["responses"] |= _responses([*_implied(method, path, operation), *own])
        return schema

    app.openapi = with_errors  # type: ignore[method-assign]


def _implied(method: str, path: str, operation: dict[str, Any]) -> Iterator[Kind]:
    yield from (InternalError, Unavailable)
    if path.startswith("/v1/"):
        yield InvalidRequest
    if "security" in operation:
        yield from (Unauthorized, Forbidden, NotFound)  # even the account itself may be gone
        yield EnrolmentRequired
    if method != "get":
        yield from (TooSlow, TooLarge, OutcomeUnknown)
    if "206" in operation["responses"]:
        yield RangeNotSatisfiable
    for parameter in operation.get("parameters", ()):
        if kind := _BY_PARAMETER.get(parameter["name"]):
            yield kind


def _responses(kinds: Iterable[Kind]) -> dict[str, Any]:
    by_status: dict[int, set[Kind]] = defaultdict(set)
    for kind in kinds:
        by_status[kind.status].add(kind)
    return {str(status): _response(by_status[status]) for status in sorted(by_status)}


def _response(kinds: set[Kind]) -> dict[str, Any]:
    codes = sorted({kind.code for kind in kinds})
    schema = {"$ref": "#/components/schemas/Problem", "properties": {"code": {"enum": codes}}}
    response: dict[str, Any] = {
        "description": " or ".join(f"`{code}`" for code in codes),
        "content": {MEDIA_TYPE: {"schema": schema}},
    }
    if any(issubclass(kind, TryLater) for kind in kinds):
        response["headers"] = _RETRY_AFTER
    return response

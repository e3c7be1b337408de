"""The parameter `mailbox`, by which a request acts on a mailbox that is shared with its caller.

It is in the query and not a header, because a browser can add no header to an event stream, a
download, a frame or an image. Every route with an account's token takes it, so none declares it.
"""

from typing import Any
from urllib.parse import urlencode

from fastapi import FastAPI, Request

from mailstore.service.access import Access

PARAMETER = "mailbox"

_CHOSEN = "mailstore.mailbox"
_DELEGATE = "mailstore.delegate"
_DESCRIPTION = {
    "name": PARAMETER,
    "in": "query",
    "description": "The id or address of a mailbox that is shared with you; by default your own",
    "schema": {"type": "string"},
}


def take_from(query: dict[str, str], request: Request) -> None:
    """The route then sees the same query as if the owner had asked."""
    if PARAMETER in query:
        request.scope[_CHOSEN] = query.pop(PARAMETER)
        request.scope["query_string"] = urlencode(query).encode()


def chosen_by(request: Request) -> str | None:
    chosen: str | None = request.scope.get(_CHOSEN)
    return chosen


def note_caller(request: Request, access: Access) -> None:
    if delegate := access.delegate:
        request.scope[_DELEGATE] = delegate.id


def delegate_of(request: Request) -> str | None:
    """The caller's id, if it has been let into another's mailbox."""
    delegate: str | None = request.scope.get(_DELEGATE)
    return delegate


def describe(app: FastAPI) -> None:
    """Adds it to every route that takes an account's token, but for those that need a session."""
    plain = app.openapi

    def with_parameter() -> dict[str, Any]:
        if app.openapi_schema:
            return app.openapi_schema
        schema = plain()
        for operations in schema["paths"].values():
            for operation in operations.values():
                for scheme in operation.get("security", ()):
                    if "token" in scheme and "session" not in scheme["token"]:
                        operation["parameters"] = [*operation.get("parameters", ()), _DESCRIPTION]
        return schema

    app.openapi = with_parameter  # type: ignore[method-assign]

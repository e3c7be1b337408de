"""From a request to the arguments of its route.

FastAPI works out anew, for each request, what a route's parameters and dependencies are. That costs
more than a query to the store, so for plain reads it is done here, once, from the signature.
"""

import inspect
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, get_args, get_origin
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response, params
from fastapi.routing import APIRoute
from pydantic import BaseModel, TypeAdapter, ValidationError

from mailstore.api import mailbox_choice
from mailstore.api.plain_words import NOT_UNDERSTOOD
from mailstore.api.problems import PROBLEMS
from mailstore.errors import InvalidRequest
from mailstore.service.access import Access

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


def router_for(tag: str, **options: Any) -> APIRouter:
    return APIRouter(
        tags=[tag],
        route_class=_Route,
        responses=PROBLEMS,
        generate_unique_id_function=lambda route: route.name,
        **options,
    )


@dataclass
class _Parameters:
    """Those of an endpoint, by where their values come from."""

    path: list[str] = field(default_factory=list)
    query: dict[str, TypeAdapter[Any]] = field(default_factory=dict)
    whole_query: dict[str, type[BaseModel]] = field(default_factory=dict)
    callers: dict[str, Any] = field(default_factory=dict)
    request: list[str] = field(default_factory=list)
    required: set[str] = field(default_factory=set)  # of `query`
    has_access: bool = False  # an account calls it
    has_others: bool = False  # a header, a body or the response

    def query_names(self) -> Iterator[str]:
        yield from self.query
        if self.has_access:
            yield mailbox_choice.PARAMETER
        for model in self.whole_query.values():
            yield from (info.alias or name for name, info in model.model_fields.items())


class _Route(APIRoute):
    def get_route_handler(self) -> Handler:
        signature, handler = inspect.signature(self.endpoint), super().get_route_handler()
        takes = _parameters(signature, self.path)
        known = frozenset(takes.query_names())
        makes_its_response = signature.return_annotation is Response
        is_plain_read = self.methods == {"GET"} and makes_its_response and not takes.has_others
        endpoint = self.endpoint

        async def handle(request: Request) -> Response:
            query = _query_of(request, known)
            mailbox_choice.take_from(query, request)
            arguments = _arguments(takes, request, query) if is_plain_read else None
            if arguments is None:
                return await handler(request)
            for name, authenticate in takes.callers.items():
                arguments[name] = await authenticate(request)
            response: Response = await endpoint(**arguments)
            return response

        return handle


def _parameters(signature: inspect.Signature, path: str) -> _Parameters:
    takes = _Parameters()
    for name, parameter in signature.parameters.items():
        hint = parameter.annotation
        kind, marker = get_args(hint)[:2] if get_origin(hint) is Annotated else (hint, None)
        is_model = inspect.isclass(kind) and issubclass(kind, BaseModel)
        if kind is Request:
            takes.request.append(name)
        elif isinstance(marker, params.Security):
            takes.callers[name] = marker.dependency
            takes.has_access |= kind is Access
        elif is_model and isinstance(marker, params.Query):
            takes.whole_query[name] = kind
        elif is_model or kind is Response or not isinstance(marker, params.Query | None):
            takes.has_others = True
        elif f"{{{name}}}" in path or f"{{{name}:" in path:
            takes.path.append(name)
        else:
            takes.query[name] = TypeAdapter(hint)
            if parameter.default is parameter.empty:
                takes.required.add(name)
    return takes


def _query_of(request: Request, known: frozenset[str]) -> dict[str, str]:
    text = request.scope["query_string"].decode("latin-1")
    pairs = parse_qsl(text, keep_blank_values=True) if text else []
    query = dict(pairs)
    for name in query:
        if name not in known:
            refusal = InvalidRequest(f"There is no parameter {name[:40]!r} here.")
            raise refusal.plainly(NOT_UNDERSTOOD)
    if len(pairs) > len(query):
        raise InvalidRequest("A parameter may be given only once.")
    return query


def _arguments(
    takes: _Parameters, request: Request, query: dict[str, str]
) -> dict[str, Any] | None:
    """None if something is missing or wrong, which FastAPI then says as for any other route."""
    if not takes.required <= query.keys():
        return None
    arguments: dict[str, Any] = {name: request.path_params[name] for name in takes.path}
    try:
        for name, model in takes.whole_query.items():
            arguments[name] = model.model_validate(query)
        for name in takes.query.keys() & query.keys():
            arguments[name] = takes.query[name].validate_python(query[name])
    except ValidationError:
        return None
    for name in takes.request:
        arguments[name] = request
    return arguments

"""From a request to the arguments of its route.

FastAPI works out anew, for each request, what a route's parameters and dependencies are. That costs
more than a query to the store, so for plain reads it is done here, once, from the signature.
"""

import inspect
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, get_args, get_origin

from fastapi import APIRouter, Request, Response, params
from fastapi.routing import APIRoute
from pydantic import BaseModel, TypeAdapter, ValidationError

from mailstore.api.problems import PROBLEMS
from mailstore.errors import InvalidRequest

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
    has_others: bool = False  # a header, a body or the response

    def query_names(self) -> Iterator[str]:
        yield from self.query
        for model in self.whole_query.values():
            yield from (info.alias or name for name, info in model.model_fields.items())


class _Route(APIRoute):
    def get_route_handler(self) -> Handler:
        signature, handler = inspect.signature(self.endpoint), super().get_route_handler()
        takes = _parameters(signature, self.path)
        known = frozenset(takes.query_names())
        makes_its_response = signature.return_annotation is Response
        if self.methods == {"GET"} and makes_its_response and not takes.has_others:
            handler = _direct(self.endpoint, takes, handler)

        async def handle(request: Request) -> Response:
            if request.scope["query_string"]:
                _refuse_unknown(request, known)
            return await handler(request)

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


def _refuse_unknown(request: Request, known: frozenset[str]) -> None:
    given = request.query_params
    for name in given:
        if name not in known:
            raise InvalidRequest(f"There is no parameter {name[:40]!r} here.")
    if len(given.multi_items()) > len(given):
        raise InvalidRequest("A parameter may be given only once.")


def _direct(endpoint: Callable[..., Any], takes: _Parameters, general: Handler) -> Handler:
    """Whatever is missing or wrong goes to `general`, which says so as for any other route."""

    async def handle(request: Request) -> Response:
        query = dict(request.query_params.multi_items()) if request.scope["query_string"] else {}
        if not takes.required <= query.keys():
            return await general(request)
        arguments: dict[str, Any] = {name: request.path_params[name] for name in takes.path}
        try:
            for name, model in takes.whole_query.items():
                arguments[name] = model.model_validate(query)
            for name in takes.query.keys() & query.keys():
                arguments[name] = takes.query[name].validate_python(query[name])
        except ValidationError:
            return await general(request)
        for name in takes.request:
            arguments[name] = request
        for name, authenticate in takes.callers.items():
            arguments[name] = await authenticate(request)
        response: Response = await endpoint(**arguments)
        return response

    return handle

"""Routes that refuse unknown parameters, and spare the usual request most of FastAPI's work."""

import inspect
from collections.abc import Callable, Coroutine
from typing import Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from mailstore.api import mailbox_choice
from mailstore.api.parameters import parameters_of
from mailstore.api.plain_words import NOT_UNDERSTOOD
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


class _Route(APIRoute):
    def get_route_handler(self) -> Handler:
        signature, handler = inspect.signature(self.endpoint), super().get_route_handler()
        takes = parameters_of(signature, self.path)
        known = frozenset(takes.query_names())
        makes_its_response = signature.return_annotation is Response
        agrees_on_body = (self.body_field is None) == (takes.body is None)
        is_plain = makes_its_response and agrees_on_body and not takes.has_others
        endpoint = self.endpoint

        async def handle(request: Request) -> Response:
            query = _query_of(request, known)
            mailbox_choice.take_from(query, request)
            arguments = await takes.arguments(request, query) if is_plain else None
            if arguments is None:
                return await handler(request)
            for name, authenticate in takes.callers.items():
                arguments[name] = await authenticate(request)
            response: Response = await endpoint(**arguments)
            return response

        return handle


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

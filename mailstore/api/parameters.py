"""From a request to the arguments of its route.

FastAPI works out anew, for each request, what a route's parameters and dependencies are. That costs
more than a query to the store, so here it is done once, from the signature. Whatever is unusual or
wrong in a request is left to FastAPI, which then answers as for any other route.
"""

import inspect
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, get_args, get_origin

from fastapi import Request, Response, params
from pydantic import BaseModel, TypeAdapter

from mailstore.api import mailbox_choice
from mailstore.errors import MailstoreError
from mailstore.service.access import Access

_SMALL_BODY_BYTES = 4096  # a body that is wrong is parsed twice


@dataclass
class Parameters:
    """Those of an endpoint, by where their values come from."""

    path: dict[str, TypeAdapter[Any]] = field(default_factory=dict)
    query: dict[str, TypeAdapter[Any]] = field(default_factory=dict)
    whole_query: dict[str, type[BaseModel]] = field(default_factory=dict)
    headers: dict[str, tuple[str, TypeAdapter[Any]]] = field(default_factory=dict)
    body: tuple[str, type[BaseModel]] | None = None
    callers: dict[str, Any] = field(default_factory=dict)
    request: list[str] = field(default_factory=list)
    required: set[str] = field(default_factory=set)  # of `query`
    has_access: bool = False  # an account calls it
    has_others: bool = False  # which only FastAPI can supply

    def query_names(self) -> Iterator[str]:
        yield from self.query
        if self.has_access:
            yield mailbox_choice.PARAMETER
        for model in self.whole_query.values():
            yield from (info.alias or name for name, info in model.model_fields.items())

    async def arguments(self, request: Request, query: dict[str, str]) -> dict[str, Any] | None:
        """All but the callers, or None if FastAPI must look at the request."""
        if not self.required <= query.keys():
            return None
        body = await _small_json(request) if self.body else b""
        arguments: dict[str, Any] = dict.fromkeys(self.request, request)
        try:
            for name, adapter in self.path.items():
                arguments[name] = adapter.validate_python(request.path_params[name])
            for name, model in self.whole_query.items():
                arguments[name] = model.model_validate(query)
            for name in self.query.keys() & query.keys():
                arguments[name] = self.query[name].validate_python(query[name])
            for name, (header, adapter) in self.headers.items():
                if (value := request.headers.get(header)) is not None:
                    arguments[name] = adapter.validate_python(value)
            if self.body:
                name, model = self.body
                arguments[name] = model.model_validate(json.loads(body))
        except (ValueError, RecursionError, MailstoreError):
            return None
        return arguments


def parameters_of(signature: inspect.Signature, path: str) -> Parameters:
    takes = Parameters()
    for name, parameter in signature.parameters.items():
        hint, is_required = parameter.annotation, parameter.default is parameter.empty
        kind, marker = get_args(hint)[:2] if get_origin(hint) is Annotated else (hint, None)
        is_model = inspect.isclass(kind) and issubclass(kind, BaseModel)
        if kind is Request:
            takes.request.append(name)
        elif isinstance(marker, params.Security):
            takes.callers[name] = marker.dependency
            takes.has_access |= kind is Access
        elif isinstance(marker, params.Header) and marker.alias and not is_required:
            takes.headers[name] = marker.alias, TypeAdapter(hint)
        elif is_model and isinstance(marker, params.Query):
            takes.whole_query[name] = kind
        elif is_model and marker is None and takes.body is None:
            takes.body = name, kind
        elif is_model or kind is Response or not isinstance(marker, params.Query | None):
            takes.has_others = True
        elif f"{{{name}}}" in path or f"{{{name}:" in path:
            takes.path[name] = TypeAdapter(hint)
        else:
            takes.query[name] = TypeAdapter(hint)
            if is_required:
                takes.required.add(name)
    return takes


async def _small_json(request: Request) -> bytes:
    """Nothing, if the body is of another kind. The request keeps what has been read."""
    if request.headers.get("content-type") != "application/json":
        return b""
    body = await request.body()
    return body if len(body) <= _SMALL_BODY_BYTES else b""

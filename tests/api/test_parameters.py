"""A route answers alike, whether its arguments were found by us or by FastAPI."""

from typing import Annotated

import httpx
import pytest
from fastapi import FastAPI, Query, Response

from mailstore.api import problems
from mailstore.api.edits import Change
from mailstore.api.idempotency import KeyHeader
from mailstore.api.parameters import Parameters
from mailstore.api.routing import router_for

JSON = {"Content-Type": "application/json"}
router = router_for("things")


@router.patch("/things/{number}")
async def change_thing(
    number: int, change: Change, times: Annotated[int, Query(ge=1)] = 1, key: KeyHeader = None
) -> Response:
    return Response(repr((number, change, change.model_fields_set, times, key)))


@pytest.mark.parametrize(
    ("target", "headers", "body", "status", "is_ours"),
    [
        ("7", JSON, '{"seen": true}', 200, True),
        ("7?times=2", JSON | {"Idempotency-Key": "k"}, '{"tags": ["é"]}', 200, True),
        ("7", {"Content-Type": "application/json; charset=utf-8"}, "{}", 200, False),
        ("7", JSON, " " * 5000 + "{}", 200, False),
        ("7", {"Content-Type": "text/plain"}, "{}", 422, False),
        ("7", JSON | {"Idempotency-Key": ""}, "{}", 422, False),
        ("7?times=0", JSON, "{}", 422, False),
        ("seven", JSON, "{}", 422, False),
        *(("7", JSON, body, 422, False) for body in ("", "null", '{"seen": 1}', "[" * 4000)),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_both_ways_give_one_answer(monkeypatch, target, headers, body, status, is_ours):
    app, arguments, found = FastAPI(routes=router.routes), Parameters.arguments, []
    problems.install(app)

    async def first_time_only(*args):
        found.append(None if found else await arguments(*args))
        return found[-1]

    monkeypatch.setattr(Parameters, "arguments", first_time_only)
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://t") as http:
        ours, theirs = [
            await http.patch(f"/things/{target}", content=body, headers=headers) for _ in range(2)
        ]
    assert (ours.status_code, ours.text) == (status, theirs.text)
    assert (found[0] is not None) == is_ours

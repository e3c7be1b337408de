"""Every error that any test gets in process must be one that its route describes."""

import json
from functools import cache

from mailstore.api.app import create_app
from mailstore.api.problems import MEDIA_TYPE


@cache
def codes_by_route():
    """For each route, as in `GET /v1/account`, its pairs of status and code."""
    return {
        f"{method.upper()} {path}": {
            (int(status), code)
            for status, response in operation["responses"].items()
            if status[0] in "45"
            for code in response["content"][MEDIA_TYPE]["schema"]["properties"]["code"]["enum"]
        }
        for path, operations in create_app(None).openapi()["paths"].items()
        for method, operation in operations.items()
    }


def held_to_its_description(app):
    async def checking(scope, receive, send):
        is_problem, document = False, b""

        async def sending(message):
            nonlocal is_problem, document
            if message["type"] == "http.response.start":
                is_problem = (b"content-type", MEDIA_TYPE.encode()) in message["headers"]
            elif is_problem:
                document += message.get("body", b"")
            await send(message)

        await app(scope, receive, sending)
        if document:
            route = f"{scope['method']} {getattr(scope.get('route'), 'path_format', '')}"
            problem, codes = json.loads(document), codes_by_route().get(route)
            assert codes is None or (problem["status"], problem["code"]) in codes, (
                f"{route} answered {problem['code']}, which it must name with @refuses"
            )

    return checking

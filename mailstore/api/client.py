"""The static files of the browser client, and of the admin's page."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-cache",  # checked by ETag, so an upgrade never mixes two releases' modules
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def install(app: FastAPI) -> None:
    files = _Files(directory=Path(__file__).parent.parent / "web")

    async def index(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    async def admin(request: Request) -> Response:
        return await files.get_response("admin/index.html", request.scope)

    async def from_provider(request: Request) -> Response:
        return await files.get_response("single-sign-on/index.html", request.scope)

    app.add_route("/", index, include_in_schema=False)
    app.add_route("/admin", admin, include_in_schema=False)
    app.add_route("/admin/", admin, include_in_schema=False)
    app.add_route("/single-sign-on/{domain}", from_provider, include_in_schema=False)
    app.mount("/web", files)

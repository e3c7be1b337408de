"""The static files of the browser client, and of the admin's page."""

import asyncio
from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.responses import FileResponse
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; manifest-src 'self'"
    ),
    "Cache-Control": "no-cache",  # checked by ETag, so an upgrade never mixes two releases' modules
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# The frame in which rich text is edited. It shows the inline styles of mail, and fetches nothing.
_SURFACE = Path("editor/surface.html")
_SURFACE_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'self'"
)


class Files(StaticFiles):
    """Keeps each file's content, since streaming one takes three more trips to a thread."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory=directory)
        self._kept: dict[Path, tuple[str, bytes]] = {}  # each file's ETag and content

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        if isinstance(response, FileResponse):
            response = await self._from_memory(response)
        response.headers.update(_HEADERS)
        if Path(path) == _SURFACE:
            response.headers["Content-Security-Policy"] = _SURFACE_POLICY
        return response

    async def _from_memory(self, file: FileResponse) -> Response:
        path, etag = Path(file.path), file.headers["etag"]
        kept_etag, content = self._kept.get(path, (None, b""))
        if kept_etag != etag:
            content = await asyncio.to_thread(path.read_bytes)
            self._kept[path] = etag, content
        headers = {name: file.headers[name] for name in ("content-type", "etag", "last-modified")}
        return Response(content, headers=headers)


def install(app: FastAPI) -> None:
    files = Files(Path(__file__).parent.parent / "web")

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
    app.router.routes.insert(0, Mount("/web", files))  # a first visit asks for a hundred of these

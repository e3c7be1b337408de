"""The files of the browser client, which the server keeps in memory."""

from pathlib import Path

import httpx
from starlette.applications import Starlette
from starlette.routing import Mount

import mailstore
from mailstore.api.client import Files
from tests.support.stores import embedded_only


@embedded_only
async def test_a_file_comes_whole_or_is_said_to_be_unchanged(site):
    http, content = site.client(), Path(mailstore.__file__).with_name("web") / "main.js"
    first, again = await http.get("/web/main.js"), await http.get("/web/main.js")
    assert first.content == again.content == content.read_bytes()
    assert again.headers["content-type"] == "text/javascript; charset=utf-8"
    assert again.headers["cache-control"] == "no-cache"
    assert "script-src 'self'" in again.headers["content-security-policy"]

    unchanged = await http.get("/web/main.js", headers={"If-None-Match": again.headers["etag"]})
    assert (unchanged.status_code, unchanged.content) == (304, b"")
    for path in ("/web/missing.js", "/web/styles", "/web/%2e%2e/errors.py"):
        assert (await http.get(path)).status_code == 404


async def test_an_edited_file_is_read_again(tmp_path):
    transport = httpx.ASGITransport(Starlette(routes=[Mount("/", Files(tmp_path))]))
    async with httpx.AsyncClient(transport=transport, base_url="http://mail.test") as http:
        for text in ("first", "and second"):
            (tmp_path / "main.js").write_text(text)
            assert (await http.get("/main.js")).text == text

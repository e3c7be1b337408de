"""Images that the HTML names by Content-Location (RFC 2557), a bare Content-ID or a file name.

Such references are rewritten to `cid:`, the only form that showing and forwarding need to know.
"""

import html
import re
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import quote, unquote

from mailstore.mime.html_text import unescape
from mailstore.mime.message import Attachment
from mailstore.mime.scanning import scan

_REFERENCE = re.compile(
    r"""(?:\b(?:src|background)\s{0,9}=|\burl\()\s{0,9}"""
    r"""(?:"([^"<>]{1,2000}+)"|'([^'<>]{1,2000}+)'|([^\s"'<>)]{1,2000}+))""",
    re.IGNORECASE,
)
_ON_THE_WEB = re.compile(r"(https?:)?//")


def with_cid_links(
    source: str, files: list[Attachment], locations: Mapping[str, str]
) -> tuple[str, list[Attachment]]:
    """`locations` has the Content-Location of files, by their id."""
    images = [file for file in reversed(files) if _may_be_image(file)]
    if all(image.inline for image in images):
        return source, files
    named = {_key(image.name): image for image in images if image.name}
    named |= {
        _key(locations[one.id]).rpartition("/")[2]: one for one in images if one.id in locations
    }
    named |= {_key(image.cid): image for image in images if image.cid}
    named |= {_key(locations[image.id]): image for image in images if image.id in locations}
    cids = {file.cid for file in files}
    shown: dict[str, Attachment] = {}
    pieces: list[str] = []
    end = 0
    for reference in scan(_REFERENCE, source):
        group = reference.lastindex or 0
        url = unescape(reference[group]).strip()
        is_cid = url[:4].lower() == "cid:"
        key = _key(url[4:] if is_cid else url)
        image = named.get(key)
        if image is None and not _ON_THE_WEB.match(key):
            image = named.get(key.rpartition("/")[2])
        if image is None or (is_cid and unquote(url[4:]) in cids and image.inline):
            continue
        cid = image.cid or f"part-{image.id}@mailstore.invalid"
        shown[image.id] = replace(image, cid=cid, inline=True)
        pieces += source[end : reference.start(group)], html.escape(f"cid:{quote(cid, safe='@')}")
        end = reference.end(group)
    return "".join([*pieces, source[end:]]), [shown.get(file.id, file) for file in files]


def _may_be_image(file: Attachment) -> bool:
    return file.content_type.startswith("image/") or file.content.startswith(
        (b"\x89PNG", b"\xff\xd8\xff", b"GIF8")
    )


def _key(reference: str) -> str:
    return unquote(reference).strip("<>").lower()

"""One page of an attachment's preview."""

from typing import Literal, NamedTuple

from mailstore.errors import InvalidRequest, NotFound
from mailstore.mail.model import derived
from mailstore.mail.model.ids import missing
from mailstore.mail.model.values import Head
from mailstore.mime.message import Mail
from mailstore.mime.previewing import preview_kind, text_page
from mailstore.service import content
from mailstore.service.access import Access
from mailstore.service.operations import store_to_read
from mailstore.service.spool import Spool, spooled

Size = Literal["full", "thumbnail"]

SIDES: dict[Size, int] = {"full": 2000, "thumbnail": 400}  # the longer one, in pixels


class Page(NamedTuple):
    content_type: str
    body: Spool
    pages: int  # of the whole file


async def page_of(
    access: Access, number: int, attachment_id: str, page: int, size: Size
) -> tuple[Page, Head]:
    """Pages count from 1. `size` is that of a picture."""

    def prepare(mail: Mail) -> bytes | tuple[str, int]:
        """What is to be drawn, or the page of text."""
        if (file := mail.attachment(attachment_id)) is None:
            raise missing("attachment", attachment_id)
        if (kind := preview_kind(file)) is None:
            raise InvalidRequest("There is no preview for this kind of file.")
        return text_page(file, page) if kind == "text" else file.content

    record, head = await content.record_of(access, number)
    cache = store_to_read(access).worker.cache
    message = f"{access.ids.message(number)} {record.fixed.body} {derived.VERSION}"
    key = f"{message} preview {attachment_id} {page} {size}"
    if (drawn := await cache.fetch(key)) is None:
        async with access.room_for(record.fixed.size):
            prepared = await content.from_mail(access, record, prepare)
            if isinstance(prepared, tuple):
                text, pages = prepared
                return await _page("text/plain; charset=utf-8", text.encode(), page, pages), head
            file = await spooled(prepared)
            del prepared  # which must not outlive its room
        with file:
            drawn = await access.service.painter.draw(access.account.id, file, page, SIDES[size])
        cache.keep(key, drawn)
    count, _, picture = drawn.partition(b"\n")
    return await _page("image/webp", picture, page, int(count)), head


async def _page(content_type: str, body: bytes, page: int, pages: int) -> Page:
    if page > pages:
        raise NotFound(f"The file has no page {page:,}.")
    return Page(content_type, await spooled(body), pages)

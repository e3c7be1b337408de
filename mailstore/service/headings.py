"""What the headers of many messages say, mostly without reading their bodies."""

from collections.abc import Callable, Sequence

from mailstore.accounts.model import Scope
from mailstore.mail.model.outlines import decoded_size
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.message import Mail
from mailstore.mime.parse import parse
from mailstore.offloading import offload
from mailstore.service import content, sections
from mailstore.service.access import Access
from mailstore.service.operations import reading
from mailstore.service.sections import Loaded
from mailstore.service.spool import Spool

Render = Callable[[MessageRecord, Mail], bytes]


async def render_each(
    access: Access,
    records: Sequence[MessageRecord],
    render: Render,
    into: Spool,
    *,
    separator: bytes,
) -> None:
    """As `content.render_each`, for a `render` that needs only the header."""
    start = into.size

    def following(record: MessageRecord, mail: Mail) -> bytes:
        return separator * (into.size > start) + render(record, mail)

    async for group in sections.load(access, records):
        size = sum(decoded_size(loaded.encoded_outline) for loaded in group)
        async with access.room_for(size):
            rendered = await _from_outlines(access, group, render, size)
        for loaded, made in zip(group, rendered, strict=True):
            if made is None:
                await content.render_each(access, [loaded.record], following, into, separator=b"")
            else:
                await into.write(separator * (into.size > start) + made)


@reading(Scope.READ, shared=True)
async def _from_outlines(
    access: Access, store: AccountStore, group: list[Loaded], render: Render, size: int
) -> list[bytes | None]:
    return await offload(store.account, size, lambda: [_from_outline(x, render) for x in group])


def _from_outline(loaded: Loaded, render: Render) -> bytes | None:
    """None if the outline lacks the header, or if only the body can tell the header's charset."""
    header = loaded.outline.header
    if header and header.strip() and header.isascii() and b"\x1b" not in header:
        return render(loaded.record, parse(header))
    return None

"""Rows of a list with more than a summary: some fields of the header, or the whole message."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import orjson
from pydantic import Field, model_validator

from mailstore.api import rendering
from mailstore.api.paging import PageQuery
from mailstore.mail.model.summaries import summary_json
from mailstore.mail.model.values import MessageRecord
from mailstore.mime.message import Mail
from mailstore.service import content, headings
from mailstore.service.access import Access
from mailstore.service.spool import Spool

MAX_IN_FULL = 100
FIELDS = ("to", "cc", "bcc", "reply_to", "message_id", "in_reply_to", "references")


class MessageQuery(PageQuery):
    view: Literal["summary", "full"] = Field(
        "summary", description=f"`full` gives whole messages, at most {MAX_IN_FULL}"
    )
    images: Literal["remote"] | None = Field(None, description="As for one message, with `full`")
    fields: str | None = Field(
        None, description=f"More for each summary, with commas between: {', '.join(FIELDS)}"
    )

    @model_validator(mode="after")
    def _can_be_shown(self) -> Self:
        if self.fields and not set(self.fields.split(",")) <= set(FIELDS):
            raise ValueError(f"`fields` takes {', '.join(FIELDS)}")
        if self.view == "full":
            if (self.limit if self.ids is None else len(self.id_list())) > MAX_IN_FULL:
                raise ValueError(f"`view=full` gives at most {MAX_IN_FULL} messages")
        elif self.images:
            raise ValueError("`images` goes with `view=full`")
        return self


async def write_rows(
    access: Access,
    query: MessageQuery,
    records: Sequence[MessageRecord],
    additions: Sequence[dict[str, Any]],
    into: Spool,
) -> set[int]:
    """Writes them with commas between, and gives the numbers of those that were still there.

    `additions` is empty, or has what a search adds to each row.
    """
    ids, names = access.ids, (query.fields or "").split(",")
    added = {record.number: more for record, more in zip(records, additions, strict=False)}
    written: set[int] = set()

    def row(record: MessageRecord, mail: Mail) -> bytes:
        summary = orjson.loads(summary_json(ids, record)) | added.get(record.number, {})
        if query.view == "summary":
            fields = rendering.header_fields(mail)
            made = orjson.dumps(summary | {name: fields[name] for name in names})
        else:
            url = rendering.file_url(access, ids.message(record.number))
            full = rendering.full_fields(record, mail, url=url, remote=query.images == "remote")
            made = rendering.full_json(orjson.dumps(summary), full)
        written.add(record.number)
        return made

    render_each = content.render_each if query.view == "full" else headings.render_each
    await render_each(access, records, row, into, separator=b",")
    return written

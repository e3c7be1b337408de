"""The parameters that choose a list and a place in it, and the page that answers them."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from mailstore.errors import InvalidRequest
from mailstore.mail.model import cursors
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.landmarks import seek_of
from mailstore.mail.model.orders import Order
from mailstore.mail.model.pages import Anchor, Page, Seek, Start
from mailstore.mail.model.values import Head
from mailstore.service.queries import Query, Window
from mailstore.service.time_zones import zone_of

MAX_LIMIT = 500


class ListQuery(BaseModel):
    collection: str = Field("all", alias="in", description="A collection's id")
    q: str = Field("", description="Only what matches this search")
    sort: Literal["date", "sender", "recipient", "subject", "size"] = "date"
    order: Literal["asc", "desc"] | None = Field(
        None, description="By default `desc` for date and size, and `asc` for the others"
    )
    tz: str = Field("UTC", description="The IANA time zone of dates")

    def order_of(self, *, conversations: bool) -> Order:
        if not conversations:
            return Order[self.sort.upper()]
        if self.sort != "date":
            raise InvalidRequest("Conversations are sorted by date only.")
        return Order.CONVERSATION

    def query(self, ids: Ids, order: Order) -> Query:
        zone, collection = zone_of(self.tz), ids.collection_number(self.collection)
        return Query(collection, order, self.is_mirrored(order), self.q, zone)

    def is_mirrored(self, order: Order) -> bool:
        return self.order == ("desc" if order.is_text else "asc")


class PageQuery(ListQuery):
    limit: int = Field(50, ge=1, le=MAX_LIMIT)
    cursor: str | None = Field(None, description="`next` or `previous` of an earlier page")
    position: int | None = Field(None, description="From 0; a negative one counts from the end")
    anchor: str | None = Field(None, description="Start at this message or thread")
    anchor_offset: int = Field(0, description="Start this many rows after `anchor` or `seek`")
    seek: str | None = Field(None, max_length=200, description="A date, some letters or a size")
    ids: str | None = Field(None, description="Just these, with commas between them")
    snippets: bool = Field(True, description="Whether search results carry snippets")

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        starts = (self.cursor, self.position, self.anchor, self.seek, self.ids)
        if len(starts) - starts.count(None) > 1:
            raise ValueError("Give at most one of `cursor`, `position`, `anchor`, `seek` and `ids`")
        if self.q and self.ids is not None:
            raise ValueError("Give `q` or `ids`, not both")
        if self.anchor_offset and self.anchor is None and self.seek is None:
            raise ValueError("`anchor_offset` needs an `anchor` or a `seek`")
        return self

    def id_list(self) -> list[str]:
        ids = list(dict.fromkeys(filter(None, map(str.strip, (self.ids or "").split(",")))))
        if len(ids) > MAX_LIMIT:
            raise InvalidRequest(f"`ids` takes at most {MAX_LIMIT}.")
        return ids

    def window(self, ids: Ids, order: Order) -> Window:
        return Window(self._start(ids, order), self.limit, self.snippets)

    def _start(self, ids: Ids, order: Order) -> Start:
        if self.cursor is not None:
            return cursors.decode(self.cursor, self._scope(ids, order))
        if self.anchor is not None:
            find = ids.find_thread if order is Order.CONVERSATION else ids.find_message
            return Anchor(find(self.anchor), self.anchor_offset)
        if self.seek is not None:
            return self._sought(self.seek, order)
        return self.position or 0

    def _sought(self, text: str, order: Order) -> Seek:
        return seek_of(text, order, zone_of(self.tz))._replace(offset=self.anchor_offset)

    def envelope(self, page: Page, head: Head, ids: Ids, order: Order) -> dict[str, Any]:
        scope = self._scope(ids, order)
        fields = {
            "state": str(head.state),
            "total": page.total,
            "position": page.position,
            "next": page.next and cursors.encode(page.next, scope),
            "previous": page.previous and cursors.encode(page.previous, scope),
        }
        if page.anchor_position is not None:
            fields["anchor_position"] = page.anchor_position
        if self.seek is not None:
            fields["seek_matched"] = page.holds(self._sought(self.seek, order))
        return fields

    def _scope(self, ids: Ids, order: Order) -> str:
        return f"{ids.message(0)} {self.collection} {order} {self.is_mirrored(order)} {self.q}"


class PageFields(BaseModel):
    state: str
    total: int
    position: int
    next: str | None
    previous: str | None
    anchor_position: int | None = Field(None, description="Only with `anchor` or `seek`")
    seek_matched: bool | None = Field(None, description="The page has a row that `seek` names")
    total_exact: bool = True
    cut_short: bool = Field(False, description="A prefix in `q` stood for too many words")
    warnings: list[str] = Field([], description="What in `q` was probably not read as it was meant")
    files_pending: bool = Field(False, description="Some attachments are yet to be read")
    as_of: str | None = Field(None, description="For a selection of these results")

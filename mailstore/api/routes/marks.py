"""Where a search's words are in a text, for a client that marks them."""

from typing import Annotated

from pydantic import BaseModel, Field

from mailstore.api.auth import CanRead
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.service import marking

router = router_for("lists")


class TextToMark(RequestModel):
    q: str = Field(description="A search")
    text: str = Field(max_length=marking.MAX_CHARACTERS)


class MarkedRanges(BaseModel):
    ranges: list[Annotated[list[int], Field(min_length=2, max_length=2)]] = Field(
        description="`[start, end)` in code points, in order"
    )


@router.post("/v1/marks")
async def mark_text(access: CanRead, asked: TextToMark) -> MarkedRanges:
    """Finds words as a search does in a message's text. It reads no mail, and stores nothing."""
    ranges = await marking.ranges_in(access, asked.q, asked.text)
    return MarkedRanges(ranges=[list(each) for each in ranges])

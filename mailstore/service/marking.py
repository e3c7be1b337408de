"""Finding a search's words in the text that a client shows."""

from mailstore.offloading import offload
from mailstore.search.query import language
from mailstore.search.query.snippets import Marker, Range
from mailstore.service.access import Access

MAX_CHARACTERS = 200_000
MAX_RANGES = 2_000


async def ranges_in(access: Access, q: str, text: str) -> list[Range]:
    marker = Marker(language.parse(q))
    work = len(text) * len(marker.key)  # each phrase is a pass over the text
    return await offload(access.account.id, work, lambda: marker.ranges(text, MAX_RANGES))

"""What the answer to a query depends on, besides the state of the account."""

import re
import time

from msgspec import Struct, field

from mailstore.errors import InvalidRequest

_AS_OF = re.compile(r"([0-9]{1,11})-([0-9]{1,10})")


class Viewpoint(Struct, frozen=True):
    """A selection stores this, so that its query keeps its meaning however late it runs."""

    addresses: tuple[str, ...] = ()  # those that `me` stands for
    now: int = field(default_factory=lambda: int(time.time()))
    files_covered: int | None = None  # the text of files counts only in the messages below this


def as_of(now: int, files_covered: int) -> str:
    """For a client to hand back, with a selection of what it was shown."""
    return f"{now}-{files_covered}"


def viewpoint_of(addresses: tuple[str, ...], shown_as_of: str | None = None) -> Viewpoint:
    # Others may have addresses in a domain of which the account takes the rest.
    own = tuple(address for address in addresses if not address.startswith("@"))
    if shown_as_of is None:
        return Viewpoint(own)
    if match := _AS_OF.fullmatch(shown_as_of):
        return Viewpoint(own, int(match[1]), int(match[2]))
    raise InvalidRequest(f"{shown_as_of[:64]!r} is not the `as_of` of a page.")

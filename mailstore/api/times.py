"""Times that a request sets."""

import math
import re
import time
from typing import Annotated

from pydantic import AwareDatetime, BeforeValidator, Field, Strict

from mailstore.errors import InvalidRequest

_DATE = re.compile(r"[0-9]{4}-")


def _is_written_out(given: object) -> object:
    """Pydantic would take a number too, and guess whether it counts seconds or milliseconds."""
    if not (isinstance(given, str) and _DATE.match(given)):
        raise ValueError("A time is written with its offset, as in 2030-01-31T08:00:00+01:00")
    return given


Moment = Annotated[AwareDatetime, Strict(False), BeforeValidator(_is_written_out)]
Delay = Annotated[int, Field(ge=1, le=86400)]


def seconds_of(moment: Moment) -> int:
    """Never before it."""
    return math.ceil(moment.timestamp())


def sending_time(send_at: Moment | None, delay: Delay | None) -> int | None:
    """None is now."""
    if send_at and delay:
        raise InvalidRequest("A message takes `send_at` or `delay`, not both.")
    if delay:
        return math.ceil(time.time()) + delay
    return seconds_of(send_at) if send_at else None

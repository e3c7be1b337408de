"""A request to send a message that is stored (RFC 8621 section 7)."""

from typing import Literal, NamedTuple

from msgspec import Struct

from mailstore.mail.model.values import Delivery

Status = Literal["pending", "final", "canceled"]


class Submission(Struct, frozen=True, kw_only=True):
    """Stored by the names of its fields."""

    id: str
    identity: str
    message: int
    thread: int
    sender: str
    recipients: tuple[str, ...]
    send_at: int
    waits_as: int = 0  # the scheduled copy of a message that was held back, until that is sent
    is_forgotten: bool = False  # by its client, while it still waited


class Tracked(NamedTuple):
    submission: Submission
    status: Status
    delivery: Delivery | None  # None once the message is gone, or has been sent again

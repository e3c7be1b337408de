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
    was_draft: bool = False
    filed_as: int = 0  # the copy in Sent, which is the message itself unless that was gone
    delivery: Delivery | None = None

    @property
    def messages(self) -> list[int]:
        return [number for number in (self.message, self.waits_as, self.filed_as) if number]


class Tracked(NamedTuple):
    submission: Submission
    status: Status

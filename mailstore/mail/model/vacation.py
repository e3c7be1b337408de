"""The reply that an account gives while its owner is away."""

from msgspec import Struct

DEFAULT_INTERVAL = 7 * 86400  # RFC 3834 section 2
LONGEST_INTERVAL = 365 * 86400


class Vacation(Struct, frozen=True, kw_only=True):
    """JMAP's VacationResponse (RFC 8621 section 8), with an interval. None is a default."""

    enabled: bool = False
    starts_at: int | None = None
    ends_at: int | None = None  # the first moment at which it no longer holds
    subject: str | None = None
    text: str | None = None
    html: str | None = None
    interval: int = DEFAULT_INTERVAL  # seconds before the same sender is answered again

    def holds_at(self, moment: float) -> bool:
        has_begun = self.starts_at is None or self.starts_at <= moment
        return self.enabled and has_begun and (self.ends_at is None or moment < self.ends_at)

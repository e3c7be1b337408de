"""What every layer may raise.

The message is one line, written for the user. The API turns an error into a problem document
with its code and status; the command line prints it and exits with 1.
"""

from collections.abc import Sequence


class MailstoreError(Exception):
    code = "invalid_request"
    status = 422


class InvalidRequest(MailstoreError):
    """The request cannot be meant as it stands."""


class Unauthorized(MailstoreError):
    code = "unauthorized"
    status = 401


class Forbidden(MailstoreError):
    code = "forbidden"
    status = 403


class ProofWanted(MailstoreError):
    """The caller has to show who they are, by one of `methods`."""

    def __init__(self, message: str, methods: Sequence[str]) -> None:
        super().__init__(message)
        self.methods = methods


class SecondFactorRequired(ProofWanted, Unauthorized):
    code = "second_factor_required"


class WrongCode(Unauthorized):
    code = "wrong_code"


class ConfirmationRequired(ProofWanted, Forbidden):
    code = "confirmation_required"


class EnrolmentRequired(Forbidden):
    code = "enrolment_required"


class NotFound(MailstoreError):
    """Also raised for what belongs to someone else."""

    code = "not_found"
    status = 404


class AnchorNotFound(MailstoreError):
    code = "anchor_not_found"
    status = 404


class Conflict(MailstoreError):
    code = "conflict"
    status = 409


class StateTooOld(MailstoreError):
    code = "state_too_old"
    status = 410


class TooLarge(MailstoreError):
    code = "too_large"
    status = 413


class OverQuota(MailstoreError):
    code = "over_quota"
    status = 507


class TryLater(MailstoreError):
    """The same request may succeed after `retry_after` seconds."""

    def __init__(self, message: str, retry_after: int = 1) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(TryLater):
    code = "rate_limited"
    status = 429


class StoreError(TryLater):
    """The store did not answer as it should."""

    status = 503


class Unavailable(StoreError):
    """Nothing was changed."""

    code = "unavailable"


class DiskFull(Unavailable):
    def __init__(self) -> None:
        super().__init__("The store's disk is full. Erase some mail, or free space on it.", 30)


class OutcomeUnknown(StoreError):
    """The write may have taken effect, or may yet."""

    code = "outcome_unknown"

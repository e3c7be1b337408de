"""What every layer may raise.

The message is one line, written for the user. The API turns an error into a problem document
with its code and status; the command line prints it and exits with 1. If the message is of use
only to a programmer or an operator, the error also has a `user_message` in plain words.
"""

from collections.abc import Sequence
from typing import Self


class MailstoreError(Exception):
    code = "invalid_request"
    status = 422
    user_message: str | None = None

    def plainly(self, user_message: str) -> Self:
        self.user_message = user_message
        return self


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


class UnknownId(NotFound):
    def __init__(self, message: str, id: str = "") -> None:
        super().__init__(message)
        self.id = id


class AnchorNotFound(MailstoreError):
    code = "anchor_not_found"
    status = 404


class Conflict(MailstoreError):
    code = "conflict"
    status = 409


class StateTooOld(MailstoreError):
    code = "state_too_old"
    status = 410
    user_message: str | None = "The mailbox has changed too much meanwhile. Reload the page."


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
    user_message: str | None = "The server cannot do this right now. Try again in a moment."


class Unavailable(StoreError):
    """Nothing was changed."""

    code = "unavailable"


class DiskFull(Unavailable):
    user_message = "The server has run out of space. Tell your admin."

    def __init__(self) -> None:
        super().__init__("The store's disk is full. Erase some mail, or free space on it.", 30)


class BlobsUnavailable(Unavailable):
    """The object store is away, or is not this store's. That says nothing of what it holds."""

    user_message = "The server cannot store or read large mail right now. Try again in a moment."


class BlobDamaged(Unavailable):
    user_message = "A part of this message is missing or damaged on the server. Tell your admin."

    def __init__(self) -> None:
        super().__init__("A part of a message is missing or damaged in the object store.", 60)


class RowDamaged(Unavailable):
    user_message = "A part of this mailbox is damaged on the server. Tell your admin."

    def __init__(self, table: str, number: int) -> None:
        super().__init__(f"Row {number} of the account's {table} is incomplete or damaged.", 60)


class OutcomeUnknown(StoreError):
    """The write may have taken effect, or may yet."""

    code = "outcome_unknown"
    user_message = "The server cannot tell whether all of this was done. Look before you try again."

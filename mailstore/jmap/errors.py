"""JMAP's three kinds of error: of a request, of a call, and of one object in a call."""

from typing import Any

from mailstore import errors
from mailstore.service.mirroring.history import StateMismatch

Json = dict[str, Any]

_OF_CALLS = {
    StateMismatch: "stateMismatch",
    errors.StateTooOld: "cannotCalculateChanges",
    errors.AnchorNotFound: "anchorNotFound",
    errors.Forbidden: "forbidden",
    errors.Unauthorized: "forbidden",
    errors.TooLarge: "requestTooLarge",
    errors.OutcomeUnknown: "serverPartialFail",
    errors.TryLater: "serverUnavailable",
    errors.MailstoreError: "invalidArguments",
}
_OF_OBJECTS = {
    errors.NotFound: "notFound",
    errors.Forbidden: "forbidden",
    errors.OverQuota: "overQuota",
    errors.TooLarge: "tooLarge",
    errors.RateLimited: "rateLimit",
    errors.TryLater: "serverUnavailable",
    errors.MailstoreError: "invalidProperties",
}


class RequestError(Exception):
    """RFC 8620 section 3.6.1."""

    def __init__(self, kind: str, detail: str, *, status: int = 400, **more: str) -> None:
        self.status = status
        self.json = {"type": f"urn:ietf:params:jmap:error:{kind}", "detail": detail, **more}


class _Typed(Exception):
    def __init__(self, kind: str, description: str, **more: object) -> None:
        self.json = {"type": kind, "description": description, **more}


class MethodError(_Typed):
    """RFC 8620 section 3.6.2."""


class SetError(_Typed):
    """RFC 8620 section 5.3."""


def invalid_arguments(description: str) -> MethodError:
    return MethodError("invalidArguments", description)


def invalid_properties(description: str, *names: str) -> SetError:
    return SetError("invalidProperties", description, properties=names)


def not_found() -> SetError:
    return SetError("notFound", "There is no such object.")


def of_call(error: errors.MailstoreError) -> MethodError:
    return MethodError(next(_OF_CALLS[c] for c in type(error).mro() if c in _OF_CALLS), str(error))


def of_object(error: errors.MailstoreError) -> SetError:
    kind = next(_OF_OBJECTS[each] for each in type(error).mro() if each in _OF_OBJECTS)
    return SetError(kind, str(error))

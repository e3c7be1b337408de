"""What the driver's errors mean: whether to try again, and whether a write may have landed."""

from typing import Any

import cassandra
from cassandra import ConsistencyLevel
from cassandra.cluster import NoHostAvailable
from cassandra.connection import ConnectionBusy, ConnectionException
from cassandra.policies import RetryPolicy
from cassandra.protocol import ErrorMessage, IsBootstrappingErrorMessage

DRIVER_ERRORS = (
    cassandra.DriverException,
    cassandra.AuthenticationFailed,
    NoHostAvailable,
    ConnectionException,
    ErrorMessage,
    OSError,
)

_REFUSALS = (cassandra.RequestValidationException, IsBootstrappingErrorMessage)
_TOO_MANY_TOMBSTONES = 1  # Cassandra's RequestFailureReason


class NextHostIfBroken(RetryPolicy):  # type: ignore[misc]
    """For what can be repeated. The default also hides `Unavailable` in `NoHostAvailable`."""

    def on_unavailable(self, *args: Any, **kwargs: Any) -> tuple[int, None]:
        return self.RETHROW, None


def took_no_effect(error: Exception, *, sent: int, conditional: bool) -> bool:
    """Whether a write that was `sent` so many times, and ended in `error`, is certainly lost."""
    if sent != 1:
        return sent == 0 and isinstance(error, NoHostAvailable)
    if isinstance(error, cassandra.Unavailable):
        # At any level but SERIAL, Paxos has already decided and only lacks replicas to tell.
        return not conditional or ConsistencyLevel.is_serial(error.consistency)
    return isinstance(error, _REFUSALS)


def is_busy(error: Exception) -> bool:
    """Whether a node is there, but its socket is still full of earlier requests."""
    return isinstance(error, NoHostAvailable) and any(
        isinstance(cause, ConnectionBusy) for cause in error.errors.values()
    )


def is_read_timeout(error: Exception) -> bool:
    """A node may have asked a replica that had just died. By now it prefers the others."""
    return isinstance(error, cassandra.ReadTimeout)


def met_too_many_tombstones(error: BaseException | None) -> bool:
    if not isinstance(error, cassandra.ReadFailure):
        return False
    # Before version 5 of the protocol, a node gives no reason.
    return not error.error_code_map or _TOO_MANY_TOMBSTONES in error.error_code_map.values()


def was_outbid(error: Exception) -> bool:
    """Paxos reports a round that a rival cut short as a time-out, at once, and to a read too."""
    return isinstance(error, cassandra.WriteTimeout) and error.write_type == cassandra.WriteType.CAS


def reason(error: BaseException) -> str:
    """A few words for the user, on one line."""
    match error:
        case NoHostAvailable(errors=dict(causes)) if causes:
            return "; ".join(sorted({reason(cause) for cause in causes.values()}))
        case NoHostAvailable():
            return "no node is up"
        case cassandra.UnresolvableContactPoints():
            return "no such host"
        case cassandra.AuthenticationFailed():
            return "the user and password are missing or wrong"
        case cassandra.Unavailable():
            return f"{error.alive_replicas} of {error.required_replicas} needed replicas are up"
        case cassandra.Timeout():
            return "too few replicas answered in time"
        case cassandra.OperationTimedOut():
            return "no answer in time"
        case ConnectionException():
            return "the connection was lost"
        case OSError(strerror=str(text)):
            return text.rpartition("Last error: ")[2]
    return " ".join(str(error).split()) or type(error).__name__

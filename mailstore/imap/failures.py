"""The service's errors as IMAP says them, with the response codes of RFC 5530."""

from mailstore import errors
from mailstore.imap.syntax.status import Bye, No

_CODES: dict[type[errors.MailstoreError], str] = {
    errors.Forbidden: "NOPERM",
    errors.NotFound: "NONEXISTENT",
    errors.TooLarge: "LIMIT",
    errors.OverQuota: "OVERQUOTA",
    errors.TryLater: "UNAVAILABLE",
}


def status_of(error: errors.MailstoreError) -> No | Bye:
    # NO would promise that nothing happened. After BYE, an app connects again and looks.
    if isinstance(error, errors.OutcomeUnknown):
        return Bye(str(error), "UNAVAILABLE")
    if isinstance(error, errors.Unauthorized):
        return Bye(str(error), "EXPIRED")
    codes = (code for kind, code in _CODES.items() if isinstance(error, kind))
    return No(str(error), next(codes, "CANNOT"))

"""A refusal for someone who has never seen the API: no ids, and no names of parameters."""

import re
from collections.abc import Mapping
from typing import Any

from mailstore.errors import MailstoreError

NOT_UNDERSTOOD = "The server did not understand this request. Reload the page, and try again."

# A message puts the name of a parameter in backticks.
_FOR_PROGRAMMERS = re.compile(r"`\w[^`]*`|/v1/")
# The fields that people fill in themselves.
_FIELDS = {
    "address": "The address",
    "code": "The code",
    "email": "The address",
    "name": "The name",
    "new": "The new password",
    "password": "The password",
    "q": "The search",
    "seek": "What you typed",
    "signature": "The signature",
    "subject": "The subject",
    "text": "The text",
    "to": "The list of recipients",
}
_FAULTS = {
    "string_too_long": "{field} may have at most {max_length:,} characters.",
    "string_too_short": "{field} is too short.",
    "too_long": "{field} may have at most {max_length:,} entries.",
    "too_short": "{field} is empty.",
    "greater_than": "A number or a date is too low.",
    "greater_than_equal": "A number or a date is too low.",
    "less_than": "A number or a date is too high.",
    "less_than_equal": "A number or a date is too high.",
}


def of_error(error: MailstoreError) -> str | None:
    """None if its own message will do."""
    if error.user_message:
        return error.user_message
    unquoted = re.sub(r"""(?<!\w)('.*'|".*")""", "", str(error))  # a user's text may have anything
    return NOT_UNDERSTOOD if _FOR_PROGRAMMERS.search(unquoted) else None


def of_fault(fault: Mapping[str, Any]) -> str:
    """Of one that pydantic has found."""
    kind, context = fault["type"], fault.get("ctx", {})
    if kind in _FAULTS:
        names = [name for name in fault["loc"] if isinstance(name, str)]
        return _FAULTS[kind].format(field=_FIELDS.get(names[-1], "An entry"), **context)
    if kind.startswith(("date", "time")):
        return "That is not a date and time that the server can use."
    if kind == "value_error" and not _FOR_PROGRAMMERS.search(said := str(context["error"])):
        return f"{said[:1].upper()}{said[1:].rstrip('.')}."
    return NOT_UNDERSTOOD

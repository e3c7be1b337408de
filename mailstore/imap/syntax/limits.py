"""What a client may ask of the server. `docs/imap.md` states each of these."""

from typing import NamedTuple

from mailstore.mail.model.values import MAX_MESSAGE_BYTES

MAX_NESTING = 50  # of lists and search keys
MAX_SEARCH_KEYS = 1000
SEARCH_STRING_BYTES = 1000
MAX_SECTIONS = 1000  # of one FETCH
PATTERN_BYTES = 8 << 10  # of one LIST


class Limits(NamedTuple):
    command_bytes: int  # with its literals, but without the messages of an APPEND
    message_bytes: int  # of all the messages of one APPEND
    discarded_bytes: int  # of a refused command, past which the server hangs up
    silent_seconds: float


BEFORE_SIGN_IN = Limits(
    command_bytes=32 << 10,  # for the longest ID (RFC 2971 section 3.3)
    message_bytes=0,
    discarded_bytes=128 << 10,
    silent_seconds=100,  # `connections` cuts it off a little later, whatever it says
)
SIGNED_IN = Limits(
    command_bytes=128 << 10,
    message_bytes=MAX_MESSAGE_BYTES,
    discarded_bytes=4 * MAX_MESSAGE_BYTES,
    silent_seconds=35 * 60,  # at least 30 minutes (RFC 9051 section 5.4)
)
COMMANDS_BEFORE_SIGN_IN = 20

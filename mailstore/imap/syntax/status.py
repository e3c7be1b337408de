"""How a command ends (RFC 9051 section 7.1). It returns an `Ok`, or raises one of the others."""

import re

_UNPRINTABLE = re.compile(r"[^\x20-\x7e]")
_MAX_TEXT = 300


class Status:
    """`code` is a response code with its arguments, such as `UIDNEXT 7`."""

    def __init__(self, text: str = "Done.", code: str = "") -> None:
        self.text, self.code = text, code

    def __bytes__(self) -> bytes:
        word, code = type(self).__name__.upper(), f"[{self.code}] " if self.code else ""
        return f"{word} {code}{_UNPRINTABLE.sub('?', self.text[:_MAX_TEXT])}".encode()


class Ok(Status):
    pass


class No(Status, Exception):
    """The command was understood, and failed."""


class Bad(Status, Exception):
    """The command is not one that can be given, or not now."""


class Bye(Status, Exception):
    """The connection ends, and the command gets no answer."""

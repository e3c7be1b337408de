"""The two ways in which a script fails, each with its line and words for the script's author."""

from mailstore.errors import InvalidRequest


class ScriptError(InvalidRequest):
    """The script cannot be compiled."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"line {line}: {reason}")
        self.line, self.reason = line, reason


class RunError(Exception):
    """The script could not finish on this message. `script` names an included one."""

    def __init__(self, line: int, reason: str, script: str | None = None) -> None:
        place = f"line {line}" if script is None else f"line {line} of {quoted(script)}"
        super().__init__(f"{place}: {reason}")
        self.line, self.reason, self.script = line, reason, script


class Fault(Exception):
    """Raised where the line is not known. It becomes one of the two above."""


def quoted(text: str | bytes) -> str:
    """A script's text, fit for a message of one line."""
    if isinstance(text, bytes):
        text = text[:300].decode(errors="replace")
    shown = "".join(letter if letter.isprintable() else "?" for letter in text[:60])
    return f'"{shown}..."' if len(text) > 60 else f'"{shown}"'

"""Plain text from the markup that came before HTML mail."""

import re

_ENRICHED = re.compile(r"<(<|/?[a-zA-Z0-9-]{1,60}+>)|(\n++)")
_RICHTEXT_COMMANDS = {"lt>": "<", "nl>": "\n", "np>": "\n\n", "/paragraph>": "\n\n"}


def text_from_enriched(source: str, *, is_richtext: bool) -> str:
    """text/enriched (RFC 1896), or its forerunner text/richtext (RFC 1341 section 7.1.3)."""
    pieces: list[str] = []
    end, is_hidden, keeps_lines = 0, False, False
    for token in _ENRICHED.finditer(source):
        command, written = (token[1] or "").lower(), ""
        if token[2]:
            breaks = "" if is_richtext else token[2][1:]
            written = token[2] if keeps_lines else breaks or " "
        elif command == "<":
            written = "<"
        elif is_richtext:
            written = _RICHTEXT_COMMANDS.get(command, "")
        if not is_hidden:
            pieces += source[end : token.start()], written
        if command.lstrip("/") in ("param>", "comment>"):
            is_hidden = command[0] != "/"
        elif command.lstrip("/") == "nofill>":
            keeps_lines = command[0] != "/"
        end = token.end()
    return "".join([*pieces, source[end:]]).strip()

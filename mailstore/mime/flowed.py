"""Joining the lines of format=flowed text (RFC 3676)."""

import re

# A line that ends in a space continues on the next of the same quote depth. The signature's
# separator neither continues nor is a continuation (section 4.3).
_PARAGRAPH_OR_STUFFING = re.compile(
    r"^(>*+)(?>(?! ?(?:-- )?\n).*+(?<= )\n\1(?!>| ?-- \n| ?$))++.*|^ ", re.MULTILINE
)


def unflow(text: str, *, delete_space: bool) -> str:
    def join(paragraph: re.Match[str]) -> str:
        quote = paragraph[1] or ""
        *lines, last = (line[len(quote) :].removeprefix(" ") for line in paragraph[0].split("\n"))
        flowed = "".join(line[:-1] for line in lines) if delete_space else "".join(lines)
        return (quote and quote + " ") + flowed + last

    return _PARAGRAPH_OR_STUFFING.sub(join, text)

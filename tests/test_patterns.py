"""Regular expressions mean the same on every Python that mailstore supports."""

import importlib
import re
from pathlib import Path

import mailstore

ROOT = Path(mailstore.__file__).parent
PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^]\\])*\]|\(\?>|\(|\)(?:[*+?]\+|\{[\d,]+\}\+)?", re.DOTALL)
POSSESSIVE_GROUP = re.compile(r"\)(?:[*+?]|\{[\d,]+\})\+")


def patterns():
    for path in ROOT.rglob("*.py"):
        if POSSESSIVE_GROUP.search(path.read_text()):
            name = ".".join(path.relative_to(ROOT.parent).with_suffix("").parts)
            for value in vars(importlib.import_module(name)).values():
                if isinstance(value, re.Pattern):
                    yield (
                        value.pattern
                        if isinstance(value.pattern, str)
                        else value.pattern.decode("latin-1")
                    )


def openers_of_possessive_groups(pattern):
    opened = []
    for piece in PIECE.findall(pattern):
        if piece.startswith("("):
            opened.append(piece)
        elif piece.startswith(")"):
            opener = opened.pop()
            if piece != ")":
                yield opener


def test_a_group_that_repeats_possessively_is_atomic():
    """Before Python 3.11.5 any other keeps the text that its last, failed try took."""
    found = [(opener, one) for one in patterns() for opener in openers_of_possessive_groups(one)]
    assert len(found) > 30
    assert [pattern for opener, pattern in found if opener != "(?>"] == []

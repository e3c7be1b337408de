"""`header` and `exists`, and choosing one field by `:index` (RFC 5260 section 6)."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from mailstore.sieve.compiling.arguments import Arguments
from mailstore.sieve.compiling.compiler import Definition
from mailstore.sieve.compiling.signatures import Kind, Signature, Tag
from mailstore.sieve.conditions.keys import MATCH_TAGS, matcher
from mailstore.sieve.errors import Fault
from mailstore.sieve.limits import COMPARISON
from mailstore.sieve.reading.message import Message
from mailstore.sieve.running.state import Run, Test

T = TypeVar("T")

INDEX_TAGS = {":index": Tag(Kind.NUMBER, needs="index"), ":last": Tag(needs="index")}


def fields(
    arguments: Arguments,
    read: Callable[[Message, bytes], Sequence[T]],
    check: Callable[[bytes], bytes] = bytes.lower,
) -> Callable[[Run], list[T]]:
    """What `read` makes of each field that the "header" argument and the index choose."""
    names, chosen = arguments.strings("header", check), _chosen(arguments)

    def values(run: Run) -> list[T]:
        found: list[T] = []
        for name in names(run):
            run.spend_on_field(name)
            each = read(run.message, name)
            run.spend(COMPARISON * len(each))
            found += each
        return found[chosen]

    return values


def _chosen(arguments: Arguments) -> slice:
    if ":index" not in arguments:
        if ":last" in arguments:
            raise Fault('":last" needs ":index"')
        return slice(None)
    index = arguments.number(":index")
    if index == 0:
        raise Fault('":index" counts from 1')
    return slice(-index, 1 - index or None) if ":last" in arguments else slice(index - 1, index)


def _header(arguments: Arguments) -> Test:
    values, match = fields(arguments, Message.texts), matcher(arguments)
    return lambda run: match(run, values(run))


def _exists(arguments: Arguments) -> Test:
    names = arguments.strings("header", bytes.lower)
    return lambda run: all(name in run.message.fields for name in names(run))


TESTS = {
    "header": Definition(
        _header, Signature({"header": Kind.STRINGS, "keys": Kind.STRINGS}, MATCH_TAGS | INDEX_TAGS)
    ),
    "exists": Definition(_exists, Signature({"header": Kind.STRINGS})),
}

"""`size`, and `body` (RFC 5173)."""

from mailstore.sieve.compiling.arguments import Arguments
from mailstore.sieve.compiling.compiler import Definition
from mailstore.sieve.compiling.signatures import Kind, Signature, Tag
from mailstore.sieve.conditions.keys import MATCH_TAGS, matcher
from mailstore.sieve.errors import Fault
from mailstore.sieve.limits import COMPARISON
from mailstore.sieve.running.state import Run, Test


def _size(arguments: Arguments) -> Test:
    limit = arguments.number("limit")
    if ":over" in arguments:
        return lambda run: run.message.size > limit
    if ":under" in arguments:
        return lambda run: run.message.size < limit
    raise Fault('"size" needs ":over" or ":under"')


def _body(arguments: Arguments) -> Test:
    match = matcher(arguments, captures=False)  # RFC 5173 section 6
    content_types, is_raw = arguments.strings(":content", bytes.lower), ":raw" in arguments

    def test(run: Run) -> bool:
        if run.message.body is None:
            return False
        if is_raw:
            return match(run, [run.message.body])
        types, parts = content_types(run), run.message.parts
        run.spend(COMPARISON * len(parts) * (len(types) + 2))
        if not types:
            return match(run, [text for part in parts for text in part.text])
        chosen = [part for part in parts if any(map(part.is_of, types))]
        return match(run, [content for part in chosen for content in part.content])

    return test


TESTS = {
    "size": Definition(
        _size,
        Signature({"limit": Kind.NUMBER}, {":over": Tag(group="way"), ":under": Tag(group="way")}),
    ),
    "body": Definition(
        _body,
        Signature(
            {"keys": Kind.STRINGS},
            {
                **MATCH_TAGS,
                ":raw": Tag(group="transform"),
                ":content": Tag(Kind.STRINGS, group="transform"),
                ":text": Tag(group="transform"),
            },
            needs="body",
        ),
    ),
}

"""Comparing what a test finds with its keys: RFC 5228 section 2.7, RFC 5231 and `:regex`."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from mailstore.sieve.compiling.arguments import Arguments, at_line
from mailstore.sieve.compiling.signatures import Kind, Tag
from mailstore.sieve.errors import Fault, quoted
from mailstore.sieve.limits import (
    COMPARISON,
    MAX_MATCH_VARIABLE,
    MAX_PATTERN_LENGTH,
    STEP,
)
from mailstore.sieve.matching.comparators import CASEMAP, COMPARATORS, NUMERIC, RELATIONS, Fold
from mailstore.sieve.matching.regex import Regex
from mailstore.sieve.matching.wildcards import Wildcards
from mailstore.sieve.running.state import Run, shortened

Match = Callable[[Run, Sequence[bytes]], bool]
Split = Callable[[bytes], Iterable[bytes]]
Pattern = Regex | Wildcards

MATCH_TAGS = {
    ":comparator": Tag(Kind.STRING),
    ":is": Tag(group="match"),
    ":contains": Tag(group="match"),
    ":matches": Tag(group="match"),
    ":regex": Tag(needs="regex", group="match"),
    ":value": Tag(Kind.STRING, needs="relational", group="match"),
    ":count": Tag(Kind.STRING, needs="relational", group="match"),
}


def matcher(
    arguments: Arguments,
    *,
    default: bytes = CASEMAP,
    split: Split = lambda key: (key,),
    captures: bool = True,
) -> Match:
    """Whether any value matches any of the "keys". `split` makes several keys of one string."""
    comparator = _comparator(arguments) if ":comparator" in arguments else default
    fold = COMPARATORS[comparator]
    captures = captures and "variables" in arguments.scope.extensions
    if ":regex" in arguments:
        regex = partial(Regex, ignore_case=comparator == CASEMAP, captures=captures)
        return _patterns(arguments, split, regex, captures)
    if ":matches" in arguments:
        return _patterns(arguments, split, partial(Wildcards, fold=fold), captures)
    keys = _folded_keys(arguments, split, fold)
    if ":count" in arguments:
        compare = _comparison(keys, fold, _relation(arguments, ":count"))
        return lambda run, values: compare(run, [b"%d" % len(values)])
    if ":value" in arguments:
        return _comparison(keys, fold, _relation(arguments, ":value"))
    holds = _contains if ":contains" in arguments else RELATIONS[b"eq"]
    return _comparison(keys, fold, holds)


def _contains(value: bytes, key: bytes) -> bool:
    return value.find(key) >= 0


def _comparator(arguments: Arguments) -> bytes:
    name = arguments.constants(":comparator")[0].lower()
    if name not in COMPARATORS:
        raise Fault(f"the comparator {quoted(name)} is not supported")
    if name == NUMERIC:
        arguments.scope.need("comparator-i;ascii-numeric", quoted(name))
        for tag in (":contains", ":matches", ":regex"):
            if tag in arguments:
                raise Fault(f"{quoted(tag)} cannot be used with {quoted(name)}")
    return name


def _relation(arguments: Arguments, tag: str) -> Callable[[bytes, bytes], bool]:
    name = arguments.constants(tag)[0].lower()
    if name not in RELATIONS:
        raise Fault(f"{quoted(name)} is not a relation; use gt, ge, lt, le, eq or ne")
    return RELATIONS[name]


def _folded_keys(arguments: Arguments, split: Split, fold: Fold) -> Callable[[Run], list[bytes]]:
    if all(isinstance(text, bytes) for text in arguments.texts("keys")):
        keys = [fold(key) for text in arguments.constants("keys") for key in split(text)]
        return lambda run: keys
    texts = arguments.strings("keys", bytes)
    return lambda run: [fold(key) for text in texts(run) for key in split(text)]


def _comparison(
    folded_keys: Callable[[Run], list[bytes]], fold: Fold, holds: Callable[[bytes, bytes], bool]
) -> Match:
    def match(run: Run, values: Sequence[bytes]) -> bool:
        keys = folded_keys(run)
        for value in values:
            run.spend((len(keys) + 1) * (len(value) + COMPARISON))
            folded = fold(value)
            for key in keys:
                if holds(folded, key):
                    return True
        return False

    return match


def _patterns(
    arguments: Arguments, split: Split, make: Callable[[bytes], Pattern], captures: bool
) -> Match:
    def compiled(text: bytes, count: Callable[[int], None]) -> list[Pattern]:
        if len(text) > MAX_PATTERN_LENGTH:
            raise Fault(f"a pattern may have at most {MAX_PATTERN_LENGTH} bytes")
        patterns = []
        for key in split(text):
            patterns.append(make(key))
            count(patterns[-1].weight + len(key) // 8)
        return patterns

    with at_line(arguments.bound["keys"].line):
        keys = [
            compiled(text, arguments.scope.add_pattern) if isinstance(text, bytes) else text
            for text in arguments.texts("keys")
        ]

    def match(run: Run, values: Sequence[bytes]) -> bool:
        patterns: list[Pattern] = []
        for key in keys:
            if isinstance(key, list):
                patterns += key
            else:
                patterns += compiled(key(run), lambda weight: run.spend(4 * STEP * weight))
        for value in values:
            for pattern in patterns:
                run.spend(pattern.work + pattern.work_per_byte * len(value))
                if matched := pattern.match(value):
                    if captures:
                        kept = matched[: MAX_MATCH_VARIABLE + 1]
                        run.frames[-1].matched = [shortened(text) for text in kept]
                    return True
        return False

    return match

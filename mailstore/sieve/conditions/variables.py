"""`string` (RFC 5229 section 5) and `hasflag` (RFC 5232 section 4)."""

from mailstore.sieve.compiling.arguments import Arguments
from mailstore.sieve.compiling.compiler import Definition
from mailstore.sieve.compiling.signatures import Kind, Signature
from mailstore.sieve.conditions.keys import MATCH_TAGS, matcher
from mailstore.sieve.matching.comparators import OCTET
from mailstore.sieve.running.flags import flag_set, flag_work
from mailstore.sieve.running.state import FLAGS, Run, Test


def _string(arguments: Arguments) -> Test:
    """Case counts by default, as in Dovecot, for which most scripts were written."""
    sources, match = arguments.strings("source", bytes), matcher(arguments, default=OCTET)
    if ":count" in arguments:
        return lambda run: match(run, [source for source in sources(run) if source])
    return lambda run: match(run, sources(run))


def _hasflag(arguments: Arguments) -> Test:
    variables = [FLAGS]
    if "variables" in arguments:
        arguments.scope.need("variables", "a variable for flags")
        variables = [arguments.scope.variable(name) for name in arguments.constants("variables")]
    match = matcher(arguments, split=bytes.split)

    def test(run: Run) -> bool:
        lists = [run.get(variable) for variable in variables]
        run.spend(flag_work(lists))
        return match(run, [flag for each in lists for flag in flag_set([each]).values()])

    return test


TESTS = {
    "string": Definition(
        _string,
        Signature({"source": Kind.STRINGS, "keys": Kind.STRINGS}, MATCH_TAGS, needs="variables"),
    ),
    "hasflag": Definition(
        _hasflag,
        Signature(
            {"variables": Kind.STRINGS, "keys": Kind.STRINGS},
            MATCH_TAGS,
            needs="imap4flags",
            first_is_optional=True,
        ),
    ),
}

"""Assignment: `set` (RFC 5229 section 4), and the commands for flags (RFC 5232 section 3)."""

import re
from collections.abc import Callable
from functools import partial

from mailstore.sieve.compiling.arguments import Arguments
from mailstore.sieve.compiling.compiler import Definition
from mailstore.sieve.compiling.signatures import Kind, Signature, Tag
from mailstore.sieve.limits import MAX_VARIABLE_LENGTH
from mailstore.sieve.matching.wildcards import quote_regex
from mailstore.sieve.running.flags import flag_set, flag_work
from mailstore.sieve.running.state import FLAGS, Run, Step, shortened

Flags = dict[bytes, bytes]

_WILDCARD = re.compile(rb"[*?\\]")
_MODIFYING = 100  # the work for each byte


def _quoted(quote: Callable[[bytes], bytes], value: bytes) -> bytes:
    """If it has to be cut, then not between a backslash and what that quotes."""
    value = quote(shortened(value))
    if len(value) <= MAX_VARIABLE_LENGTH:
        return value
    value = shortened(value)
    return value[:-1] if (len(value) - len(value.rstrip(b"\\"))) % 2 else value


# In the order in which they apply.
_MODIFIERS: dict[str, tuple[Tag, Callable[[bytes], bytes]]] = {
    ":lower": (Tag(group="case"), bytes.lower),
    ":upper": (Tag(group="case"), bytes.upper),
    ":lowerfirst": (Tag(group="first"), lambda value: value[:1].lower() + value[1:]),
    ":upperfirst": (Tag(group="first"), lambda value: value[:1].upper() + value[1:]),
    ":quotewildcard": (Tag(group="quote"), partial(_quoted, partial(_WILDCARD.sub, rb"\\\g<0>"))),
    ":quoteregex": (Tag(needs="regex", group="quote"), partial(_quoted, quote_regex)),
    ":length": (Tag(), lambda value: b"%d" % len(value.decode(errors="replace"))),
}


def _set(arguments: Arguments) -> Step:
    variable = arguments.scope.variable(arguments.constants("name")[0])
    given = arguments.string("value", bytes)
    modifiers = [modify for name, (_, modify) in _MODIFIERS.items() if name in arguments]

    def assign(run: Run) -> None:
        value = given(run)
        for modify in modifiers:
            run.spend(_MODIFYING * len(value))
            value = modify(value)
        run.set(variable, value)

    return assign


def _change_flags(change: Callable[[Flags, Flags], list[bytes]], arguments: Arguments) -> Step:
    variable = FLAGS
    if "variable" in arguments:
        arguments.scope.need("variables", "a variable for flags")
        variable = arguments.scope.variable(arguments.constants("variable")[0])
    given = arguments.strings("flags", bytes)

    def assign(run: Run) -> None:
        old, lists = run.get(variable), given(run)
        run.spend(2 * flag_work([old, *lists]))
        flags = flag_set(change(flag_set([old]), flag_set(lists)))
        run.set(variable, b" ".join(flags.values()))

    return assign


def _flag_command(change: Callable[[Flags, Flags], list[bytes]]) -> Definition[Step]:
    positional = {"variable": Kind.STRING, "flags": Kind.STRINGS}
    signature = Signature(positional, needs="imap4flags", first_is_optional=True)
    return Definition(partial(_change_flags, change), signature)


COMMANDS = {
    "set": Definition(
        _set,
        Signature(
            {"name": Kind.STRING, "value": Kind.STRING},
            {name: tag for name, (tag, _) in _MODIFIERS.items()},
            needs="variables",
        ),
    ),
    "setflag": _flag_command(lambda old, given: [*given.values()]),
    "addflag": _flag_command(lambda old, given: [*old.values(), *given.values()]),
    "removeflag": _flag_command(lambda old, given: [old[key] for key in old if key not in given]),
}

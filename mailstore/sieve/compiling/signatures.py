"""What a command or a test takes (RFC 5228 section 2.6), and checking a node against that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from enum import Enum

from mailstore.sieve.errors import Fault, ScriptError, quoted
from mailstore.sieve.syntax.tree import Argument, Node


class Kind(Enum):
    NUMBER = "a number"
    STRING = "a string"
    STRINGS = "a string or a list of strings"


class Tests(Enum):
    NONE = "no test"
    ONE = "one test, without brackets"
    LIST = "a list of tests in brackets"


_FITS = {Kind.NUMBER: ("number",), Kind.STRING: ("string",), Kind.STRINGS: ("string", "list")}


@dataclass(frozen=True, slots=True)
class Tag:
    value: Kind | None = None
    needs: str | None = None  # an extension
    group: str | None = None  # tags of one group exclude each other


@dataclass(frozen=True, slots=True)
class Signature:
    positional: Mapping[str, Kind] = field(default_factory=dict)
    tags: Mapping[str, Tag] = field(default_factory=dict)
    needs: str | None = None
    first_is_optional: bool = False
    tests: Tests = Tests.NONE
    block: bool = False


def bind(node: Node, signature: Signature, need: Callable[[str, str], None]) -> dict[str, Argument]:
    """The arguments by their names. A tag's name has its colon."""
    if signature.needs:
        need(signature.needs, quoted(node.name))
    bound: dict[str, Argument] = {}
    rest = list(reversed(node.arguments))
    while rest and rest[-1].kind == "tag":
        argument = rest.pop()
        name = argument.strings[0].decode()
        try:
            tag = _tag(name, node, signature, bound)
            if tag.needs:
                need(tag.needs, quoted(name))
            if tag.value and not (rest and rest[-1].kind in _FITS[tag.value]):
                raise Fault(f"{quoted(name)} must be followed by {tag.value.value}")
        except Fault as fault:
            raise ScriptError(argument.line, str(fault)) from None
        bound[name] = rest.pop() if tag.value else argument
    bound |= _positional(node, signature, rest[::-1])
    _check_shape(node, signature)
    return bound


def suggestion(word: str, known: list[str]) -> str:
    close = get_close_matches(word[:50], known, n=1, cutoff=0.75)
    return f"; did you mean {quoted(close[0])}?" if close else ""


def _tag(name: str, node: Node, signature: Signature, bound: Mapping[str, Argument]) -> Tag:
    tag = signature.tags.get(name)
    if tag is None:
        hint = suggestion(name, list(signature.tags))
        raise Fault(f"{quoted(node.name)} does not take {quoted(name)}{hint}")
    if name in bound:
        raise Fault(f"{quoted(name)} is given twice")
    for other in bound:
        if tag.group and signature.tags[other].group == tag.group:
            raise Fault(f"{quoted(name)} cannot be used together with {quoted(other)}")
    return tag


def _positional(node: Node, signature: Signature, given: list[Argument]) -> dict[str, Argument]:
    name, wanted = quoted(node.name), list(signature.positional.items())
    if signature.first_is_optional and len(given) < len(wanted):
        del wanted[0]
    for argument in given:
        if argument.kind == "tag":
            tag = quoted(argument.strings[0])
            raise ScriptError(argument.line, f"{tag} must come before the other arguments")
    if len(given) > len(wanted):
        raise ScriptError(given[len(wanted)].line, f"{name} has too many arguments")
    for place, (role, kind) in enumerate(wanted):
        if place >= len(given) or given[place].kind not in _FITS[kind]:
            line = given[place].line if place < len(given) else node.line
            raise ScriptError(line, f"{name} needs {kind.value} for its {role}")
    return {role: argument for (role, _), argument in zip(wanted, given, strict=True)}


def _check_shape(node: Node, signature: Signature) -> None:
    name = quoted(node.name)
    tests = Tests.LIST if node.in_brackets else Tests.ONE if node.tests else Tests.NONE
    if tests is Tests.ONE and signature.tests is Tests.NONE:
        found = quoted(node.tests[0].name)
        raise Fault(f'{name} is followed by {found}; is a ";", "," or "{{" missing?')
    if tests is not signature.tests:
        raise Fault(f"{name} takes {signature.tests.value}")
    if signature.block and node.block is None:
        raise Fault(f'{name} needs a block in "{{" and "}}"')
    if node.block is not None and not signature.block:
        raise Fault(f'{name} takes no block; end it with ";"')

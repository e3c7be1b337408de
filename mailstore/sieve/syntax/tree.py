"""The grammar of RFC 5228 section 8.2."""

from dataclasses import dataclass

from mailstore.sieve.errors import ScriptError, quoted
from mailstore.sieve.limits import MAX_NESTING, MAX_NODES
from mailstore.sieve.syntax.tokens import Token, tokens


@dataclass(frozen=True, slots=True)
class Argument:
    kind: str  # tag, number, string or list
    line: int
    strings: tuple[bytes, ...] = ()  # a tag has its name here
    number: int = 0


@dataclass(frozen=True, slots=True)
class Node:
    """A command or a test."""

    name: str
    line: int
    arguments: tuple[Argument, ...]
    tests: tuple["Node", ...]
    in_brackets: bool  # the tests are a list
    block: tuple["Node", ...] | None


def parse(source: bytes) -> tuple[Node, ...]:
    parser = _Parser(source)
    commands = parser.commands(depth=0)
    parser.expect("end", "a command")
    return commands


class _Parser:
    def __init__(self, source: bytes) -> None:
        self._tokens = tokens(source)
        self._last = self._next = next(self._tokens)
        self._nodes = 0

    def commands(self, depth: int) -> tuple[Node, ...]:
        commands = []
        while name := self._accept("word"):
            arguments = self._arguments()
            tests, in_brackets = self._tests(depth=0)
            block = self._block(name, depth)
            commands.append(
                Node(name.text.decode(), name.line, arguments, tests, in_brackets, block)
            )
        return tuple(commands)

    def expect(self, kind: str, wanted: str) -> Token:
        if token := self._accept(kind):
            return token
        raise ScriptError(self._next.line, f"expected {wanted}, but found {_named(self._next)}")

    def _accept(self, *kinds: str) -> Token | None:
        if self._next.kind not in kinds:
            return None
        self._last, self._next = self._next, next(self._tokens, self._next)
        return self._last

    def _block(self, name: Token, depth: int) -> tuple[Node, ...] | None:
        if self._accept(";"):
            return None
        opening = self._accept("{")
        if opening is None:
            reason = f'expected ";" or "{{" to end {quoted(name.text)}'
            raise ScriptError(self._last.line, f"{reason}, but found {_named(self._next)}")
        if depth >= MAX_NESTING:
            raise ScriptError(opening.line, f"blocks are nested more than {MAX_NESTING} deep")
        block = self.commands(depth + 1)
        if self._next.kind == "end":
            raise ScriptError(opening.line, 'this "{" has no closing "}"')
        self.expect("}", 'a command or "}"')
        return block

    def _arguments(self) -> tuple[Argument, ...]:
        self._nodes += 1
        if self._nodes > MAX_NODES:
            reason = f"a script may have at most {MAX_NODES} commands and tests"
            raise ScriptError(self._last.line, reason)
        arguments = []
        while token := self._accept("tag", "number", "string", "["):
            if token.kind == "[":
                arguments.append(Argument("list", token.line, self._strings()))
            else:
                arguments.append(Argument(token.kind, token.line, (token.text,), token.number))
        return tuple(arguments)

    def _strings(self) -> tuple[bytes, ...]:
        strings = [self.expect("string", "a string in quotes").text]
        while self._accept(","):
            strings.append(self.expect("string", "a string in quotes").text)
        self.expect("]", '"," or "]"')
        return tuple(strings)

    def _tests(self, depth: int) -> tuple[tuple[Node, ...], bool]:
        if self._next.kind == "word":
            return (self._test(depth),), False
        if not self._accept("("):
            return (), False
        tests = [self._test(depth)]
        while self._accept(","):
            tests.append(self._test(depth))
        self.expect(")", '"," or ")"')
        return tuple(tests), True

    def _test(self, depth: int) -> Node:
        name = self.expect("word", "a test")
        if depth >= MAX_NESTING:
            raise ScriptError(name.line, f"tests are nested more than {MAX_NESTING} deep")
        arguments = self._arguments()
        return Node(name.text.decode(), name.line, arguments, *self._tests(depth + 1), None)


def _named(token: Token) -> str:
    words = {"end": "the end of the script", "string": "a string", "number": "a number"}
    return words.get(token.kind) or quoted(token.text or token.kind)

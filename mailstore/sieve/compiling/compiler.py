"""The walk over a tree. It knows `require` and `if`; a `Language` defines everything else."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from mailstore.sieve.compiling.arguments import Arguments, at_line
from mailstore.sieve.compiling.scope import Scope
from mailstore.sieve.compiling.signatures import Kind, Signature, Tests, bind, suggestion
from mailstore.sieve.errors import Fault, quoted
from mailstore.sieve.limits import STEP
from mailstore.sieve.running.state import Run, Script, Step, Test
from mailstore.sieve.syntax.tree import Node

T = TypeVar("T")

_REQUIRE = Signature({"extensions": Kind.STRINGS})
_BRANCHES = {
    "if": Signature(tests=Tests.ONE, block=True),
    "elsif": Signature(tests=Tests.ONE, block=True),
    "else": Signature(block=True),
}
_WORK_PER_STRING = 500  # whatever a command does with one that is short
_WORK_PER_BYTE = 5


@dataclass(frozen=True)
class Definition(Generic[T]):
    build: Callable[[Arguments], T]
    signature: Signature


@dataclass(frozen=True, slots=True)
class Language:
    extensions: Collection[str]
    commands: Mapping[str, Definition[Step]]
    tests: Mapping[str, Definition[Test]]


def compile_tree(nodes: Sequence[Node], language: Language) -> Script:
    compiler = _Compiler(language)
    start = 0
    while start < len(nodes) and nodes[start].name == "require":
        compiler.require(nodes[start])
        start += 1
    body = compiler.block(nodes[start:], depth=0)
    scope = compiler.scope
    return Script(frozenset(scope.extensions), tuple(scope.includes), tuple(scope.redirects), body)


class _Compiler:
    def __init__(self, language: Language) -> None:
        self._language = language
        self.scope = Scope()

    def require(self, node: Node) -> None:
        with at_line(node.line):
            for written in bind(node, _REQUIRE, self.scope.need)["extensions"].strings:
                name = written.decode(errors="replace")
                if name not in self._language.extensions:
                    hint = suggestion(name, list(self._language.extensions))
                    raise Fault(f"the extension {quoted(name)} is not supported{hint}")
                self.scope.extensions.add(name)
                if name == "vacation-seconds":  # RFC 6131 section 2
                    self.scope.extensions.add("vacation")

    def block(self, nodes: Sequence[Node], depth: int) -> Step:
        steps: list[tuple[int, int, Step]] = []
        branches: list[tuple[Test, Step]] | None = None  # of the `if` that may still go on
        for node in nodes:
            with at_line(node.line):
                if node.name not in _BRANCHES:
                    steps.append((node.line, _work(node), self._command(node, depth)))
                    branches = None
                    continue
                if node.name == "if":
                    branches = []
                    steps.append((node.line, 0, _choice(branches)))
                elif branches is None:
                    raise Fault(f'{quoted(node.name)} must follow an "if" or an "elsif"')
                arguments = self._arguments(node, _BRANCHES[node.name], depth)
                if node.name == "else":
                    branches.append((lambda run: True, arguments.block))
                    branches = None
                else:
                    branches.append((arguments.tests[0], arguments.block))
        return _sequence(steps)

    def _command(self, node: Node, depth: int) -> Step:
        commands = self._language.commands
        if node.name == "require":
            raise Fault('"require" must come before all other commands')
        if node.name not in commands and node.name in self._language.tests:
            raise Fault(f'{quoted(node.name)} is a test, which belongs after "if"')
        if node.name not in commands:
            hint = suggestion(node.name, [*commands, *_BRANCHES, "require"])
            raise Fault(f"there is no command {quoted(node.name)}{hint}")
        definition = commands[node.name]
        return definition.build(self._arguments(node, definition.signature, depth))

    def _test(self, node: Node) -> Test:
        tests, line, work = self._language.tests, node.line, _work(node)
        with at_line(line):
            if node.name not in tests and node.name in self._language.commands:
                raise Fault(f"{quoted(node.name)} is a command, but a test is needed here")
            if node.name not in tests:
                hint = suggestion(node.name, list(tests))
                raise Fault(f"there is no test {quoted(node.name)}{hint}")
            definition = tests[node.name]
            test = definition.build(self._arguments(node, definition.signature, depth=0))

        def counted(run: Run) -> bool:
            run.line = line
            run.spend(work)
            return test(run)

        return counted

    def _arguments(self, node: Node, signature: Signature, depth: int) -> Arguments:
        bound = bind(node, signature, self.scope.need)
        tests = [self._test(test) for test in node.tests]
        return Arguments(self.scope, bound, tests, self.block(node.block or (), depth + 1), depth)


def _work(node: Node) -> int:
    strings = [string for argument in node.arguments for string in argument.strings]
    return STEP + _WORK_PER_STRING * len(strings) + _WORK_PER_BYTE * sum(map(len, strings))


def _sequence(steps: Sequence[tuple[int, int, Step]]) -> Step:
    def sequence(run: Run) -> None:
        for line, work, step in steps:
            run.line = line
            run.spend(work)
            step(run)

    return sequence


def _choice(branches: Sequence[tuple[Test, Step]]) -> Step:
    def choice(run: Run) -> None:
        for test, block in branches:
            if test(run):
                block(run)
                return

    return choice

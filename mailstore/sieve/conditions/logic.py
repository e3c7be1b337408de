"""The tests that combine others, from left to right and no further than they must."""

from mailstore.sieve.compiling.arguments import Arguments
from mailstore.sieve.compiling.compiler import Definition
from mailstore.sieve.compiling.signatures import Signature, Tests
from mailstore.sieve.running.state import Test


def _not(arguments: Arguments) -> Test:
    test = arguments.tests[0]
    return lambda run: not test(run)


def _allof(arguments: Arguments) -> Test:
    tests = arguments.tests
    return lambda run: all(test(run) for test in tests)


def _anyof(arguments: Arguments) -> Test:
    tests = arguments.tests
    return lambda run: any(test(run) for test in tests)


TESTS: dict[str, Definition[Test]] = {
    "true": Definition(lambda arguments: lambda run: True, Signature()),
    "false": Definition(lambda arguments: lambda run: False, Signature()),
    "not": Definition(_not, Signature(tests=Tests.ONE)),
    "allof": Definition(_allof, Signature(tests=Tests.LIST)),
    "anyof": Definition(_anyof, Signature(tests=Tests.LIST)),
}

"""What a script has declared so far, and so what its strings mean (RFC 5229 section 3)."""

import re
from collections.abc import Callable

from mailstore.sieve.errors import Fault, quoted
from mailstore.sieve.limits import (
    COMPARISON,
    MAX_EXPANSION,
    MAX_MATCH_VARIABLE,
    MAX_PATTERN_WEIGHT,
    MAX_VARIABLE_NAME,
    MAX_VARIABLES,
)
from mailstore.sieve.running.state import Include, Run, Variable
from mailstore.sieve.syntax.encoded_characters import decode_characters

Text = bytes | Callable[[Run], bytes]

_IDENTIFIER = rb"[A-Za-z_]\w*+"
_NAME = re.compile(rb"(?:%b\.(?>(?:%b|\d++)\.)*+)?(?:%b|\d++)" % ((_IDENTIFIER,) * 3))
_REFERENCE = re.compile(rb"\$\{(%b)\}" % _NAME.pattern)


class Scope:
    def __init__(self) -> None:
        self.extensions: set[str] = set()
        self.includes: dict[Include, None] = {}
        self.redirects: dict[str | None, None] = {}
        self._variables: set[Variable] = set()
        self._declared_global: set[bytes] = set()
        self._pattern_weight = 0

    def need(self, extension: str, user: str) -> None:
        if extension not in self.extensions:
            raise Fault(f'{user} needs require "{extension}"; at the top of the script')

    def add_pattern(self, weight: int) -> None:
        self._pattern_weight += weight
        if self._pattern_weight > MAX_PATTERN_WEIGHT:
            raise Fault("the script has too many patterns, or too large ones")

    def text(self, written: bytes) -> Text:
        if b"${" not in written:
            return written
        if "encoded-character" in self.extensions:
            written = decode_characters(written)
        pieces = _REFERENCE.split(written)
        if "variables" not in self.extensions or len(pieces) == 1:
            return written
        return _expansion(pieces[::2], [self.reference(name) for name in pieces[1::2]])

    def reference(self, name: bytes) -> Callable[[Run], bytes]:
        if not name.isdigit():
            variable = self.variable(name)
            return lambda run: run.get(variable)
        index = int(name.lstrip(b"0")[:9] or b"0")
        if index > MAX_MATCH_VARIABLE:
            raise Fault(f"the last match variable is ${{{MAX_MATCH_VARIABLE}}}")
        return lambda run: b"".join(run.frames[-1].matched[index : index + 1])

    def variable(self, written: bytes) -> Variable:
        namespace, _, name = written.lower().rpartition(b".")
        if not _NAME.fullmatch(written) or name.isdigit():
            raise Fault(f"{quoted(written)} is not a valid name for a variable")
        if len(name) > MAX_VARIABLE_NAME:
            raise Fault(f"a variable's name may have at most {MAX_VARIABLE_NAME} characters")
        if namespace == b"global":
            self.need("include", quoted(written))
        elif namespace:
            raise Fault(f"there is no namespace {quoted(namespace)}")
        variable = Variable(name, bool(namespace) or name in self._declared_global)
        self._variables.add(variable)
        if len(self._variables) > MAX_VARIABLES:
            raise Fault(f"a script may have at most {MAX_VARIABLES} variables")
        return variable

    def declare_global(self, name: bytes) -> None:
        if Variable(name.lower(), is_global=False) in self._variables:
            raise Fault(f"{quoted(name)} must be declared global before it is used")
        if b"." in name:
            raise Fault(f"{quoted(name)} is not a valid name for a global variable")
        self._declared_global.add(name.lower())
        self.variable(name)


def _expansion(
    literals: list[bytes], references: list[Callable[[Run], bytes]]
) -> Callable[[Run], bytes]:
    def expand(run: Run) -> bytes:
        pieces = [literals[0]]
        for reference, literal in zip(references, literals[1:], strict=True):
            pieces += reference(run), literal
        length = sum(map(len, pieces))
        if length > MAX_EXPANSION:
            raise Fault(f"with its variables, a string is longer than {MAX_EXPANSION} bytes")
        run.spend(length + len(pieces) * COMPARISON)
        return b"".join(pieces)

    return expand

"""All the commands and tests together: compiling a script, and running it."""

from collections.abc import Mapping

from mailstore.sieve.actions import Outcome
from mailstore.sieve.capabilities import CAPABILITIES
from mailstore.sieve.commands import control, filing, replies
from mailstore.sieve.commands import variables as assignments
from mailstore.sieve.compiling.compiler import Language, compile_tree
from mailstore.sieve.conditions import account, addresses, content, dates, headers, logic, variables
from mailstore.sieve.context import Account, Envelope
from mailstore.sieve.reading.message import Message
from mailstore.sieve.running.state import Include, Run, Script
from mailstore.sieve.syntax.tree import parse

SIEVE = Language(
    CAPABILITIES,
    control.COMMANDS | filing.COMMANDS | replies.COMMANDS | assignments.COMMANDS,
    logic.TESTS
    | headers.TESTS
    | addresses.TESTS
    | content.TESTS
    | dates.TESTS
    | variables.TESTS
    | account.TESTS,
)


def compile_script(source: str | bytes) -> Script:
    """Raises `ScriptError` for the first error."""
    if isinstance(source, str):
        source = source.encode(errors="surrogatepass")
    return compile_tree(parse(source), SIEVE)


def run(
    script: Script,
    message: Message,
    envelope: Envelope,
    account: Account | None = None,
    scripts: Mapping[Include, Script] | None = None,
) -> Outcome:
    """`scripts` are those that may be included. A script that fails says so in the outcome."""
    return Run(script, message, envelope, account or Account(), scripts or {}).finish()

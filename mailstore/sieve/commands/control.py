"""`stop`, and the commands of RFC 6609.

An included script is looked up when it is reached, so scripts can be saved in any order.
"""

from contextlib import suppress

from mailstore.sieve.compiling.arguments import Arguments
from mailstore.sieve.compiling.compiler import Definition
from mailstore.sieve.compiling.names import printable_name
from mailstore.sieve.compiling.signatures import Kind, Signature, Tag
from mailstore.sieve.errors import Fault, quoted
from mailstore.sieve.limits import (
    MAX_INCLUDE_DEPTH,
    MAX_INCLUDE_NESTING,
    MAX_INCLUDES,
    MAX_SCRIPT_NAME,
)
from mailstore.sieve.running.state import Frame, Include, Return, Run, Step, Stop


def _stop(run: Run) -> None:
    raise Stop


def _return(run: Run) -> None:
    raise Return


def _include(arguments: Arguments) -> Step:
    name = printable_name(arguments.constants("name")[0], "a script")
    if "/" in name or len(name) > MAX_SCRIPT_NAME:
        raise Fault(f"{quoted(name)} is not a valid name for a script")
    wanted = Include(name, personal=":global" not in arguments)
    arguments.scope.includes[wanted] = None
    once, optional, depth = ":once" in arguments, ":optional" in arguments, arguments.depth

    def include(run: Run) -> None:
        script = run.scripts.get(wanted)
        if script is None:
            if optional:
                return
            place = "personal" if wanted.personal else "global"
            raise Fault(f"there is no {place} script {quoted(name)}")
        if not (once and any(script is other for other in run.included)):
            _enter(run, Frame(script, wanted, run.frames[-1].nesting + depth), name)

    return include


def _enter(run: Run, frame: Frame, name: str) -> None:
    if any(frame.script is other.script for other in run.frames):
        raise Fault(f"the script {quoted(name)} includes itself")
    if len(run.frames) > MAX_INCLUDE_DEPTH or frame.nesting > MAX_INCLUDE_NESTING:
        raise Fault("includes are nested too deeply")
    if len(run.included) > MAX_INCLUDES:
        raise Fault(f"there may be at most {MAX_INCLUDES} includes for a message")
    run.included.append(frame.script)
    run.frames.append(frame)
    with suppress(Return):
        frame.script.body(run)
    run.frames.pop()  # not after a fault, whose report names the script


def _global(arguments: Arguments) -> Step:
    arguments.scope.need("variables", '"global"')
    for name in arguments.constants("names"):
        arguments.scope.declare_global(name)
    return lambda run: None


COMMANDS: dict[str, Definition[Step]] = {
    "stop": Definition(lambda arguments: _stop, Signature()),
    "return": Definition(lambda arguments: _return, Signature(needs="include")),
    "global": Definition(_global, Signature({"names": Kind.STRINGS}, needs="include")),
    "include": Definition(
        _include,
        Signature(
            {"name": Kind.STRING},
            {
                ":personal": Tag(group="location"),
                ":global": Tag(group="location"),
                ":once": Tag(),
                ":optional": Tag(),
            },
            needs="include",
        ),
    ),
}

"""Where a message goes: RFC 5228 section 4, with the tags of RFC 3894, 5232, 5490 and 8579."""

from collections.abc import Callable

from mailstore.sieve.actions import Discard, FileInto, Keep, Redirect
from mailstore.sieve.compiling.arguments import Arguments
from mailstore.sieve.compiling.compiler import Definition
from mailstore.sieve.compiling.names import folder_name, special_use
from mailstore.sieve.compiling.signatures import Kind, Signature, Tag
from mailstore.sieve.reading.addresses import outgoing_address
from mailstore.sieve.running.flags import flag_names, flag_work
from mailstore.sieve.running.state import FLAGS, Run, Step

_COPY = {":copy": Tag(needs="copy")}
_FLAGS = {":flags": Tag(Kind.STRINGS, needs="imap4flags")}


def _keep(arguments: Arguments) -> Step:
    flags = _flags(arguments)
    return lambda run: run.decisions.add(Keep(flags(run)))


def _discard(arguments: Arguments) -> Step:
    return lambda run: run.decisions.add(Discard())


def _fileinto(arguments: Arguments) -> Step:
    folder = arguments.string("folder", folder_name)
    use = arguments.optional(":specialuse", special_use)
    flags, create, moves = _flags(arguments), ":create" in arguments, ":copy" not in arguments
    return lambda run: run.decisions.add(
        FileInto(folder(run), flags(run), create, use(run)), cancels_keep=moves
    )


def _redirect(arguments: Arguments) -> Step:
    address, moves = arguments.string("address", outgoing_address), ":copy" not in arguments
    text = arguments.texts("address")[0]
    arguments.scope.redirects[outgoing_address(text) if isinstance(text, bytes) else None] = None
    return lambda run: run.decisions.add(Redirect(address(run)), cancels_keep=moves)


def _flags(arguments: Arguments) -> Callable[[Run], tuple[str, ...]]:
    given = arguments.strings(":flags", bytes)

    def flags(run: Run) -> tuple[str, ...]:
        lists = given(run) or [run.get(FLAGS)]
        run.spend(flag_work(lists))
        return flag_names(lists)

    return flags


COMMANDS = {
    "keep": Definition(_keep, Signature(tags=_FLAGS)),
    "discard": Definition(_discard, Signature()),
    "redirect": Definition(_redirect, Signature({"address": Kind.STRING}, _COPY)),
    "fileinto": Definition(
        _fileinto,
        Signature(
            {"folder": Kind.STRING},
            {
                **_COPY,
                **_FLAGS,
                ":create": Tag(needs="mailbox"),
                ":specialuse": Tag(Kind.STRING, needs="special-use"),
            },
            needs="fileinto",
        ),
    ),
}

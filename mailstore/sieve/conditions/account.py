"""Asking the account: for folders (RFC 5490, RFC 8579), and for what it has seen (RFC 7352)."""

from collections.abc import Collection
from hashlib import sha256

from mailstore.sieve.actions import Sighting
from mailstore.sieve.compiling.arguments import Arguments
from mailstore.sieve.compiling.compiler import Definition
from mailstore.sieve.compiling.names import special_use
from mailstore.sieve.compiling.signatures import Kind, Signature, Tag
from mailstore.sieve.errors import Fault
from mailstore.sieve.limits import (
    COMPARISON,
    DEFAULT_DUPLICATE_SECONDS,
    MAX_DUPLICATE_SECONDS,
    MAX_SIGHTINGS,
)
from mailstore.sieve.running.state import Run, Test


def _uses(run: Run, written: bytes) -> Collection[str] | None:
    """None if there is no such folder. The inbox is always there."""
    if written.upper() == b"INBOX":
        return run.account.folders.get("INBOX", ())
    return run.account.folders.get(written.decode(errors="replace"))


def _mailboxexists(arguments: Arguments) -> Test:
    names = arguments.strings("folders", bytes)
    return lambda run: all(_uses(run, name) is not None for name in names(run))


def _specialuse_exists(arguments: Arguments) -> Test:
    folder, wanted = arguments.optional("folder", bytes), arguments.strings("uses", special_use)

    def test(run: Run) -> bool:
        name = folder(run)
        folders = run.account.folders.values() if name is None else [_uses(run, name) or ()]
        run.spend(COMPARISON * len(folders))
        present = {use.lower() for uses in folders for use in uses}
        return all(use.lower() in present for use in wanted(run))

    return test


def _duplicate(arguments: Arguments) -> Test:
    handle, header = (
        arguments.optional(":handle", bytes),
        arguments.optional(":header", bytes.lower),
    )
    unique_id, refresh = arguments.optional(":uniqueid", bytes), ":last" in arguments
    seconds = DEFAULT_DUPLICATE_SECONDS
    if ":seconds" in arguments:
        seconds = min(arguments.number(":seconds"), MAX_DUPLICATE_SECONDS)

    def identity(run: Run) -> bytes | None:
        if (given := unique_id(run)) is not None:
            return given
        name = header(run)
        name = b"message-id" if name is None else name
        run.spend_on_field(name)
        return next(iter(run.message.texts(name)), None)

    def test(run: Run) -> bool:
        found = identity(run)
        if not found or seconds == 0:  # or all mail without the field would be one message
            return False
        run.spend(5 * len(found))
        key = sha256(sha256(handle(run) or b"").digest() + found).hexdigest()[:32]
        earlier = run.sightings.get(key, Sighting(key, 0, refresh=False))
        run.sightings[key] = Sighting(
            key, max(seconds, earlier.seconds), refresh or earlier.refresh
        )
        if len(run.sightings) > MAX_SIGHTINGS:
            raise Fault(f'"duplicate" may track at most {MAX_SIGHTINGS} values for a message')
        return key in run.account.seen

    return test


TESTS = {
    "mailboxexists": Definition(
        _mailboxexists, Signature({"folders": Kind.STRINGS}, needs="mailbox")
    ),
    "specialuse_exists": Definition(
        _specialuse_exists,
        Signature(
            {"folder": Kind.STRING, "uses": Kind.STRINGS},
            needs="special-use",
            first_is_optional=True,
        ),
    ),
    "duplicate": Definition(
        _duplicate,
        Signature(
            tags={
                ":handle": Tag(Kind.STRING),
                ":header": Tag(Kind.STRING, group="identity"),
                ":uniqueid": Tag(Kind.STRING, group="identity"),
                ":seconds": Tag(Kind.NUMBER),
                ":last": Tag(),
            },
            needs="duplicate",
        ),
    ),
}

"""Answering the sender: `reject` and `ereject` (RFC 5429), and `vacation` (RFC 5230, RFC 6131)."""

from functools import partial
from hashlib import sha256

from mailstore.mime.charsets import decode
from mailstore.mime.encoded_words import decode_words
from mailstore.sieve.actions import Reject, Vacation
from mailstore.sieve.compiling.arguments import Arguments
from mailstore.sieve.compiling.compiler import Definition
from mailstore.sieve.compiling.signatures import Kind, Signature, Tag
from mailstore.sieve.limits import DAY, DEFAULT_VACATION_SECONDS, MAX_VACATION_SECONDS
from mailstore.sieve.reading.addresses import header_addresses, outgoing_address
from mailstore.sieve.running.state import Run, Step


def _reject(arguments: Arguments, *, extended: bool) -> Step:
    reason = arguments.string("reason", _text)
    return lambda run: run.decisions.add(Reject(reason(run), extended))


def _vacation(arguments: Arguments) -> Step:
    reason = arguments.string("reason", _text)
    subject = arguments.optional(":subject", _one_line)
    sender = arguments.optional(":from", _sender)
    addresses = arguments.strings(":addresses", _own_address)
    handle = arguments.optional(":handle", _text)
    derived, seconds, mime = _derived_handle(arguments), _period(arguments), ":mime" in arguments

    def vacation(run: Run) -> None:
        action = Vacation(
            reason(run),
            handle(run) or derived,
            seconds,
            subject(run),
            sender(run),
            tuple(addresses(run)),
            mime,
        )
        run.decisions.add(action, cancels_keep=False)

    return vacation


def _text(written: bytes) -> str:
    return decode(written, None)


def _one_line(written: bytes) -> str:
    return " ".join(decode_words(_text(written)).splitlines())


def _sender(written: bytes) -> str:
    outgoing_address(written)
    return written.decode().strip()


def _own_address(written: bytes) -> str:
    """One that is not valid does no harm: no message is addressed to it."""
    addresses = header_addresses(written[:1000])
    return _one_line(addresses[0].whole if addresses else written)


def _period(arguments: Arguments) -> int:
    if ":days" in arguments:
        return min(max(arguments.number(":days"), 1) * DAY, MAX_VACATION_SECONDS)
    if ":seconds" in arguments:
        return min(arguments.number(":seconds"), MAX_VACATION_SECONDS)
    return DEFAULT_VACATION_SECONDS


def _derived_handle(arguments: Arguments) -> str:
    """From the arguments as written, before variables are expanded (RFC 5230 section 4.2)."""
    names = [name for name in (":subject", ":from", ":mime", "reason") if name in arguments]
    written = [(name, arguments.bound[name].strings) for name in names]
    return sha256(repr(written).encode()).hexdigest()[:32]


_REASON = {"reason": Kind.STRING}

COMMANDS = {
    "reject": Definition(partial(_reject, extended=False), Signature(_REASON, needs="reject")),
    "ereject": Definition(partial(_reject, extended=True), Signature(_REASON, needs="ereject")),
    "vacation": Definition(
        _vacation,
        Signature(
            _REASON,
            {
                ":days": Tag(Kind.NUMBER, group="period"),
                ":seconds": Tag(Kind.NUMBER, needs="vacation-seconds", group="period"),
                ":subject": Tag(Kind.STRING),
                ":from": Tag(Kind.STRING),
                ":addresses": Tag(Kind.STRINGS),
                ":mime": Tag(),
                ":handle": Tag(Kind.STRING),
            },
            needs="vacation",
        ),
    ),
}

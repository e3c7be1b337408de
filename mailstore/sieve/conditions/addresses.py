"""`address` and `envelope`, with the parts of RFC 5228 section 2.7.4 and RFC 5233."""

from collections.abc import Callable, Sequence

from mailstore.sieve.compiling.arguments import Arguments
from mailstore.sieve.compiling.compiler import Definition
from mailstore.sieve.compiling.signatures import Kind, Signature, Tag
from mailstore.sieve.conditions.headers import INDEX_TAGS, fields
from mailstore.sieve.conditions.keys import MATCH_TAGS, matcher
from mailstore.sieve.context import Envelope
from mailstore.sieve.errors import Fault, quoted
from mailstore.sieve.limits import COMPARISON, STEP
from mailstore.sieve.reading.addresses import Address, envelope_addresses
from mailstore.sieve.reading.message import Message
from mailstore.sieve.running.state import Run, Test

_SEPARATOR = b"+"
# RFC 5228 section 5.1 restricts the test to fields that hold addresses. Any X- field may.
_ADDRESS_FIELDS = frozenset(
    b"""abuse-reports-to apparently-to bcc cc delivered-to disposition-notification-to envelope-to
    errors-to for-approval for-comment for-handling from mail-followup-to mail-reply-to
    read-receipt-to registered-mail-reply-requested-by reply-to resent-bcc resent-cc resent-from
    resent-reply-to resent-sender resent-to return-path return-receipt-requested return-receipt-to
    sender to""".split()
)


def _user(address: Address) -> bytes | None:
    return address.local and address.local.partition(_SEPARATOR)[0]


def _detail(address: Address) -> bytes | None:
    _, separator, detail = (address.local or b"").partition(_SEPARATOR)
    return detail if separator else None


_PARTS: dict[str, tuple[Tag, Callable[[Address], bytes | None]]] = {
    ":all": (Tag(group="part"), lambda address: address.whole),
    ":localpart": (Tag(group="part"), lambda address: address.local),
    ":domain": (Tag(group="part"), lambda address: address.domain),
    ":user": (Tag(needs="subaddress", group="part"), _user),
    ":detail": (Tag(needs="subaddress", group="part"), _detail),
}
_TAGS = MATCH_TAGS | {name: tag for name, (tag, _) in _PARTS.items()}


def _address(arguments: Arguments) -> Test:
    return _test(arguments, fields(arguments, Message.addresses, _address_field))


def _envelope(arguments: Arguments) -> Test:
    paths = arguments.strings("part", _envelope_part)

    def addresses(run: Run) -> list[list[Address]]:
        chosen = paths(run)
        run.spend(5 * STEP * len(chosen))
        given = [path(run.envelope) for path in chosen]
        if ":count" in arguments:  # the null path is no address (RFC 5231 section 4.2)
            given = [path for path in given if path]
        return [envelope_addresses(path) for path in given]

    return _test(arguments, addresses)


def _test(arguments: Arguments, lists: Callable[[Run], Sequence[Sequence[Address]]]) -> Test:
    part = _PARTS[next((name for name in _PARTS if name in arguments), ":all")][1]
    match = matcher(arguments)
    if ":count" in arguments:  # of addresses, whatever parts they have (RFC 5231 section 4.2)
        part = _PARTS[":all"][1]

    def test(run: Run) -> bool:
        found = lists(run)
        run.spend(COMPARISON * sum(map(len, found)))
        parts = [part(address) for addresses in found for address in addresses]
        return match(run, [value for value in parts if value is not None])

    return test


def _address_field(written: bytes) -> bytes:
    name = written.lower()
    if name not in _ADDRESS_FIELDS and not name.startswith(b"x-"):
        raise Fault(f'the header {quoted(written)} holds no addresses; use the test "header"')
    return name


def _envelope_part(name: bytes) -> Callable[[Envelope], str]:
    if name.lower() == b"from":
        return lambda envelope: envelope.sender
    if name.lower() == b"to":
        return lambda envelope: envelope.recipient
    raise Fault(f'the envelope has no part {quoted(name)}; use "from" or "to"')


TESTS = {
    "address": Definition(
        _address, Signature({"header": Kind.STRINGS, "keys": Kind.STRINGS}, _TAGS | INDEX_TAGS)
    ),
    "envelope": Definition(
        _envelope, Signature({"part": Kind.STRINGS, "keys": Kind.STRINGS}, _TAGS, needs="envelope")
    ),
}

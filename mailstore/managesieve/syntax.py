"""Commands and responses as they are on the wire (RFC 5804 section 4)."""

import asyncio
import re
from dataclasses import dataclass

from mailstore.connections.dialogue import LINE_BYTES, Dialogue, Ended, Ending, LineTooLong
from mailstore.errors import InvalidRequest, TooLarge

Argument = str | int

_MAX_QUOTED = 1024
_MAX_NUMBER = 2**32 - 1
_MAX_LITERALS = 2  # no command takes more strings
_MAX_SKIPPED = 64 << 20

# Older clients leave out the plus. They too send on without waiting.
_LITERAL = re.compile(rb"\{([0-9]+)\+?\}\Z")
_VERB = re.compile(rb"[A-Za-z]+")
_ARGUMENT = re.compile(rb' +(?:"((?:[^"\\\r\0]|\\["\\])*)"|([0-9]{1,10})(?![0-9]))')
_ESCAPED = re.compile(rb"\\(.)")
_MALFORMED = "An argument must be a quoted string, a literal or a number."


class Lost(Exception):
    """It is not known where the next command begins. A script's lines must not pass for some."""


@dataclass(frozen=True, slots=True)
class Command:
    verb: str
    arguments: tuple[Argument, ...]


async def read_command(dialogue: Dialogue, largest_literal: int) -> Command:
    """It has been read to its end even if it is refused, unless that is with `Lost`."""
    first, *rest = await _pieces(dialogue, largest_literal)
    if not (verb := _VERB.match(first)):
        raise InvalidRequest("A command begins with its name.")
    return Command(verb[0].decode().upper(), _arguments([first[verb.end() :], *rest]))


async def read_string(dialogue: Dialogue) -> str:
    """A line that is one string, as the answer to a SASL challenge is."""
    first, *rest = await _pieces(dialogue, LINE_BYTES)
    match _arguments([b" " + first, *rest]):
        case [str(text)]:
            return text
        case _:
            raise InvalidRequest("The answer to a challenge is one string.")


def string(text: str) -> bytes:
    data = text.encode(errors="replace")
    escaped = data.replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    is_quotable = len(escaped) <= _MAX_QUOTED and not re.search(rb"[\r\n\0]", data)
    return b'"%b"' % escaped if is_quotable else literal(text)


def literal(text: str) -> bytes:
    data = text.encode(errors="replace")
    return b"{%d}\r\n%b" % (len(data), data)


def response(status: bytes, text: str, code: bytes = b"") -> bytes:
    """Clients do not all undo the escapes of a text, so one that would have any is a literal."""
    said = literal(text) if re.search(r'["\\]', text) else string(text)
    return b" ".join(filter(None, [status, code and b"(%b)" % code, said]))


async def _pieces(dialogue: Dialogue, largest_literal: int) -> list[bytes]:
    """Lines and literals in turn, with a line at each end."""
    pieces: list[bytes] = []
    is_too_large = False
    while True:
        try:
            line = await dialogue.line()
        except LineTooLong:
            raise Lost(f"A line may have {LINE_BYTES} bytes") from None
        if not (announced := _LITERAL.search(line)):
            break
        if len(pieces) == 2 * _MAX_LITERALS:
            raise Lost("That command has too many literals")
        if len(announced[1]) > 10 or (size := int(announced[1])) > _MAX_SKIPPED:
            raise Lost("That literal is too large")
        is_too_large |= size > largest_literal
        pieces += [line[: announced.start()], await _read(dialogue, size, keep=not is_too_large)]
    if is_too_large:
        raise TooLarge(f"A string may have {largest_literal:,} bytes.")
    return [*pieces, line]


async def _read(dialogue: Dialogue, size: int, *, keep: bool) -> bytes:
    kept = bytearray()
    try:
        async with asyncio.timeout(dialogue.patience):
            while size:
                block = await dialogue.next_block()
                block, beyond = block[:size], block[size:]
                dialogue.put_back(beyond)
                size -= len(block)
                if keep:
                    kept += block
    except TimeoutError:
        raise Ended(Ending.SILENT) from None
    return bytes(kept)


def _arguments(pieces: list[bytes]) -> tuple[Argument, ...]:
    arguments = _in_line(pieces[0])
    for before, data, line in zip(pieces[:-1:2], pieces[1::2], pieces[2::2], strict=True):
        if not before.endswith(b" "):
            raise InvalidRequest(_MALFORMED)
        arguments += [_text(data), *_in_line(line)]
    return tuple(arguments)


def _in_line(line: bytes) -> list[Argument]:
    arguments: list[Argument] = []
    at, end = 0, len(line.rstrip(b" "))
    while at < end:
        found = _ARGUMENT.match(line, at)
        if not found or int(found[2] or 0) > _MAX_NUMBER:
            raise InvalidRequest(_MALFORMED)
        arguments.append(int(found[2]) if found[2] else _text(_ESCAPED.sub(rb"\1", found[1])))
        at = found.end()
    return arguments


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidRequest(f"line {line}: this is not UTF-8") from None

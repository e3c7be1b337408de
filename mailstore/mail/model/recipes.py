"""A chunk whose bytes are partly in the object store is stored as a *recipe* for them.

A *blob* is a row of blocks, each its own zstd frame, so a range costs only its blocks. A recipe
strings together bytes of its own and slices of blocks.
"""

from binascii import b2a_base64
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import NamedTuple

import zstandard
from msgspec import Struct, msgpack

from mailstore.mail.model import chunks

BLOCK_BYTES = 96 << 10  # a multiple of 3, so that each block has a base64 of its own
_MAGIC = b"\xffrecipe\x01"  # no zstd frame begins so


class Block(NamedTuple):
    blob: str
    start: int
    stop: int


class Lines(NamedTuple):
    """How a block's base64 is broken into lines."""

    width: int
    ending: bytes
    column: int = 0  # in which it begins


class Slice(Struct, frozen=True, array_like=True, gc=False):
    block: Block
    lines: Lines | None  # None if the message has the block as it is
    start: int  # in the block as the message has it
    stop: int


class Recipe(Struct, frozen=True, array_like=True, gc=False):
    digest: bytes  # of the chunk
    pieces: list[bytes | Slice]

    @property
    def blocks(self) -> list[Block]:
        return [piece.block for piece in self.pieces if isinstance(piece, Slice)]


class WrongBlocks(ValueError):
    """They do not give the bytes that were stored."""


def is_recipe(chunk: bytes) -> bool:
    return chunk.startswith(_MAGIC)


def encode(recipe: Recipe) -> bytes:
    return _MAGIC + chunks.frame_of(msgpack.encode(recipe))


def decode(chunk: bytes) -> Recipe:
    return _unpack(chunks.decompress([chunk[len(_MAGIC) :]]))


def blobs_of(stored: Iterable[bytes]) -> set[str]:
    return {block.blob for chunk in stored if is_recipe(chunk) for block in decode(chunk).blocks}


def digest_in(name: str) -> str:
    """A blob's name is its digest and its generation."""
    return name.partition("-")[0]


def is_blob(name: str, data: bytes) -> bool:
    return sha256(data).hexdigest() == digest_in(name)


def digest_of(raw: bytes | memoryview) -> bytes:
    return sha256(raw).digest()[:16]


def follow(recipe: Recipe, frames: Mapping[Block, bytes]) -> bytes:
    """The chunk's raw bytes."""
    raw = b"".join(
        piece if isinstance(piece, bytes) else _cut(piece, frames[piece.block])
        for piece in recipe.pieces
    )
    if digest_of(raw) != recipe.digest:
        raise WrongBlocks
    return raw


def as_base64(content: bytes, lines: Lines) -> bytes:
    """A line is ended if it is full."""
    text, width = b2a_base64(content, newline=False), lines.width
    first = width - lines.column
    rest = [text[at : at + width] for at in range(first, len(text) + 1, width)]
    return lines.ending.join([text[:first], *rest])


def _cut(piece: Slice, frame: bytes) -> bytes:
    try:
        if not 0 < zstandard.frame_content_size(frame) <= BLOCK_BYTES:
            raise WrongBlocks
        content = zstandard.decompress(frame)
    except zstandard.ZstdError:
        raise WrongBlocks from None
    return (as_base64(content, piece.lines) if piece.lines else content)[piece.start : piece.stop]


_unpack = msgpack.Decoder(Recipe).decode

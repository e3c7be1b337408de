"""The rows of `origins` and `uidls`. Those of messages are in chunks, so an import writes few."""

from hashlib import blake2b
from typing import Any

from msgspec import msgpack

from mailstore.engines.port import Key, Row
from mailstore.mail.model.folders import Path
from mailstore.mail.model.origins import NO_SOURCE, GivenScripts, KeptUids, Link, Origin
from mailstore.mail.model.values import Kind
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.schema.tables.origins import ORIGINS, UIDLS

CHUNK = 128  # message numbers
MAIL, LINKS, UIDS, SCRIPTS = "mail", "links", "uids", "scripts"  # the kinds of row

origins_of = msgpack.Decoder(list[Origin]).decode
link_of = msgpack.Decoder(Link).decode
kept_of = msgpack.Decoder(KeptUids).decode
scripts_of = msgpack.Decoder(GivenScripts).decode
uidls_of = msgpack.Decoder(dict[int, str]).decode


def chunk_key(source: bytes, number: int) -> Key:
    return (MAIL, source, (number // CHUNK).to_bytes(4))


def link_key(source: bytes, kind: Kind, path: Path) -> Key:
    return (LINKS, source, blake2b(msgpack.encode((kind, path)), digest_size=16).digest())


def scripts_key(source: bytes) -> Key:
    return (SCRIPTS, source, b"all")


def kept_key(folder: int, uid_validity: int) -> Key:
    """By UIDVALIDITY first, so that one slice finds all folders that have had it."""
    return (UIDS, NO_SOURCE, uid_validity.to_bytes(4) + folder.to_bytes(4))


async def rows_of_kind(snapshot: Snapshot, *prefix: Any, **bounds: Any) -> list[Row]:
    engine, account = snapshot.engine, snapshot.account
    return await engine.slice(ORIGINS, account, prefix, level=snapshot.level, **bounds)


async def holders_of(snapshot: Snapshot, uid_validity: int) -> list[int]:
    """The folders that have taken a UIDVALIDITY from a source, even if they are gone."""
    start, end = uid_validity.to_bytes(4), (uid_validity + 1).to_bytes(4)
    found = await rows_of_kind(snapshot, UIDS, NO_SOURCE, start=start, end=end)
    return [kept_of(row[-1]).folder for row in found]


async def load_origins(snapshot: Snapshot, source: bytes, numbers: set[int]) -> dict[int, Origin]:
    found = await snapshot.rows(ORIGINS, {chunk_key(source, number) for number in numbers})
    every = (origin for row in found.values() for origin in origins_of(row[-1]))
    return {origin.number: origin for origin in every if origin.number in numbers}


async def load_uidls(snapshot: Snapshot) -> dict[int, str]:
    """By message number."""
    found = await snapshot.engine.slice(UIDLS, snapshot.account, level=snapshot.level)
    return {number: uidl for _, data in found for number, uidl in uidls_of(data).items()}

"""`mailstore.json`: what an export's file names cannot hold.

A folder's name may be too long for a file, or mean something else to import (a folder of one's own
called Junk). A Maildir has room for only 26 keywords, so its file names refer to a set of tags.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec

from mailstore.mail.model.values import BUILT_IN, MAX_COLLECTIONS
from mailstore.transfer.found import NamePath

NAME = "mailstore.json"
MAX_BYTES = 32 * 2**20


@dataclass(frozen=True, slots=True)
class ExportManifest:
    folders: Mapping[NamePath, str]  # where the mbox or Maildir of each is; the top is ""
    tags: tuple[NamePath, ...]
    tag_sets: tuple[tuple[NamePath, ...], ...]


class _Node(msgspec.Struct, omit_defaults=True):
    name: str
    parent: int | None = None  # the index of an earlier node
    path: str = ""


class _File(msgspec.Struct):
    version: Literal[1]
    folders: list[_Node]
    tags: list[_Node]
    tag_sets: list[list[int]]


def encode(manifest: ExportManifest) -> bytes:
    folders, tags = _numbered(manifest.folders), _numbered(manifest.tags)
    file = _File(
        version=1,
        folders=[_Node(f[-1], folders.get(f[:-1]), manifest.folders[f]) for f in folders],
        tags=[_Node(tag[-1], tags.get(tag[:-1])) for tag in tags],
        tag_sets=[[tags[tag] for tag in tag_set] for tag_set in manifest.tag_sets],
    )
    return msgspec.json.encode(file) + b"\n"


def decode(data: bytes) -> ExportManifest | None:
    try:
        file = msgspec.json.decode(data, type=_File)
        folders, tags = _paths(file.folders), _paths(file.tags)
        return ExportManifest(
            {folder: node.path for folder, node in zip(folders, file.folders, strict=True)},
            tuple(tags),
            tuple(tuple(tags[n] for n in tag_set) for tag_set in file.tag_sets),
        )
    except (ValueError, IndexError, msgspec.MsgspecError):
        return None


def _numbered(paths: Iterable[NamePath]) -> dict[NamePath, int]:
    return {path: number for number, path in enumerate(sorted(paths))}


def _paths(nodes: Sequence[_Node]) -> list[NamePath]:
    if len(nodes) > MAX_COLLECTIONS + len(BUILT_IN):
        raise ValueError("more than an account can have")
    paths: list[NamePath] = []
    for node in nodes:
        paths.append((node.name,) if node.parent is None else (*paths[node.parent], node.name))
    return paths

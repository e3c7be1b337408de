"""`mailstore.json`: what an export's file names cannot hold.

A folder's name may be too long for a file, or mean something else to import (a folder of one's own
called Junk). A Maildir has room for only 26 keywords, so its file names refer to a set of them.
It also tells a later export into the same place what is there already.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import msgspec

from mailstore.mail.model.values import BUILT_IN, MAX_COLLECTIONS
from mailstore.transfer.formats.marks import of_keywords
from mailstore.transfer.found import Collections, NamePath

NAME = "mailstore.json"
MAX_BYTES = 32 * 2**20
_MAX_NAMES = 100 * MAX_COLLECTIONS  # in all the paths together


class TagSet(NamedTuple):
    """The marks for which the name of a Maildir's file has only a number."""

    tags: tuple[NamePath, ...] = ()
    keywords: tuple[str, ...] = ()  # those that are not tags
    sent_by: str = ""


class Origin(msgspec.Struct, frozen=True):
    account: str  # its id
    format: str


class MboxContent(msgspec.Struct, frozen=True):
    messages: int
    digest: str  # of which messages those are, in order, with their marks
    size: int


@dataclass(frozen=True, slots=True)
class ExportManifest:
    collections: Collections
    paths: Mapping[NamePath, str]  # where the mbox or Maildir of each folder is; the top is ""
    tag_sets: tuple[TagSet, ...] = ()
    origin: Origin | None = None
    mboxes: Mapping[str, MboxContent] = field(default_factory=dict)  # by path


class _Node(msgspec.Struct, omit_defaults=True):
    name: str
    parent: int | None = None  # the index of an earlier node
    path: str = ""
    subscribed: bool = True
    keyword: str = ""


class _File(msgspec.Struct):
    version: Literal[1]
    folders: list[_Node]
    tags: list[_Node]
    tag_sets: list[list[int]]
    plain_keywords: dict[int, tuple[str, ...]] = {}  # by tag set
    sent_by: dict[int, str] = {}  # by tag set
    origin: Origin | None = None
    mboxes: dict[str, MboxContent] = {}


def encode(manifest: ExportManifest) -> bytes:
    every, paths = manifest.collections, manifest.paths
    folders, tags = _numbered(paths), _numbered(every.tags)
    unsubscribed, keywords = set(every.unsubscribed), dict(every.tag_keywords)
    file = _File(
        version=1,
        folders=[
            _Node(f[-1], folders.get(f[:-1]), paths[f], f not in unsubscribed) for f in folders
        ],
        tags=[_Node(tag[-1], tags.get(tag[:-1]), keyword=keywords.get(tag, "")) for tag in tags],
        tag_sets=[[tags[tag] for tag in each.tags] for each in manifest.tag_sets],
        plain_keywords={n: s.keywords for n, s in enumerate(manifest.tag_sets) if s.keywords},
        sent_by={n: s.sent_by for n, s in enumerate(manifest.tag_sets) if s.sent_by},
        origin=manifest.origin,
        mboxes=dict(manifest.mboxes),
    )
    return msgspec.json.encode(file) + b"\n"


def decode(data: bytes) -> ExportManifest | None:
    try:
        file = msgspec.json.decode(data, type=_File)
        folders, tags = _paths(file.folders), _paths(file.tags)
        nodes = dict(zip(folders, file.folders, strict=True))
        collections = Collections(
            tuple(nodes),
            tuple(tags),
            tuple(zip(tags, (node.keyword for node in file.tags), strict=True)),
            tuple(folder for folder, node in nodes.items() if not node.subscribed),
        )
        tag_sets = tuple(
            TagSet(
                tuple(tags[n] for n in held),
                of_keywords(file.plain_keywords.get(at, ())).keywords,
                file.sent_by.get(at, ""),
            )
            for at, held in enumerate(file.tag_sets)
        )
        paths = {folder: node.path for folder, node in nodes.items()}
        return ExportManifest(collections, paths, tag_sets, file.origin, file.mboxes)
    except (ValueError, IndexError, msgspec.MsgspecError):
        return None


def _numbered(paths: Iterable[NamePath]) -> dict[NamePath, int]:
    return {path: number for number, path in enumerate(sorted(paths))}


def _paths(nodes: Sequence[_Node]) -> list[NamePath]:
    if len(nodes) > MAX_COLLECTIONS + len(BUILT_IN):
        raise ValueError("more than an account can have")
    paths: list[NamePath] = []
    names = 0
    for node in nodes:
        paths.append((node.name,) if node.parent is None else (*paths[node.parent], node.name))
        if (names := names + len(paths[-1])) > _MAX_NAMES:
            raise ValueError("nested too deeply")
    return paths

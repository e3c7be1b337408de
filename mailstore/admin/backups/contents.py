"""What the files of a backup hold. Everything here blocks."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import zstandard
from msgspec import Struct, msgpack

from mailstore.accounts.model import Account
from mailstore.admin.backups import files
from mailstore.admin.backups.files import Damaged
from mailstore.engines.port import Columns, Dumped, Row
from mailstore.errors import InvalidRequest, NotFound
from mailstore.mail.model import recipes
from mailstore.mail.model.chunks import frame_of
from mailstore.mail.model.values import FORMAT, BodyRef, Head
from mailstore.schema.table import Table
from mailstore.schema.tables import TABLES

Pages = dict[str, list[str]]  # the names of each table's pages

_BODIES, _RECIPES = "bodies", "recipes"


class Contents(Struct, frozen=True):
    """All that a backup has of one account."""

    head: Head
    pages: Pages
    bodies: list[BodyRef]
    parts: list[str] = []  # the digests of the blobs that they need


class Listed(Struct, frozen=True):
    account: Account
    contents: str  # the name of a file among its pages
    messages: int


class Manifest(Struct, frozen=True):
    name: str
    format: int
    columns: dict[str, Columns]  # of every table
    pages: Pages  # of the tables that belong to no one account
    accounts: list[Listed]  # and groups

    @property
    def mailboxes(self) -> list[Listed]:
        return [listed for listed in self.accounts if not listed.account.is_group]


class _Release(Struct):
    """The part of a manifest that every release can read."""

    format: int
    columns: dict[str, Columns]


class _Page(Struct, array_like=True):
    columns: Columns
    rows: list[tuple[str, Row, int | None]]  # as dumped, but with the time at which each expires


@dataclass(frozen=True, slots=True)
class Parts:
    """The blobs of all the backups in a directory. Each is named by its name or its digest."""

    path: Path

    def file(self, name: str) -> Path:
        return self.path / name[:2] / recipes.digest_in(name)

    def spare(self, name: str) -> bytes | None:
        with suppress(Damaged):
            return files.read(self.file(name))
        return None

    def follow(self, stored: Sequence[bytes]) -> list[bytes]:
        """A body's chunks as they would be without an object store."""
        blobs = {name: files.read(self.file(name)) for name in recipes.blobs_of(stored)}

        def frame(recipe: recipes.Recipe) -> bytes:
            blocks = {block: blobs[block.blob][block.start : block.stop] for block in recipe.blocks}
            return frame_of(recipes.follow(recipe, blocks))

        return [frame(recipes.decode(c)) if recipes.is_recipe(c) else c for c in stored]


@dataclass(frozen=True, slots=True)
class Shelf:
    """The files of one account, or of the store itself, from all the backups in a directory."""

    path: Path
    parts: Parts

    def add_page(self, table: Table, rows: Iterable[Dumped]) -> str:
        now = time.time()
        # Rounded up to an hour, or the same row would make another page on every run.
        dated = [(key, row, ttl and math.ceil((now + ttl) / 3600) * 3600) for key, row, ttl in rows]
        return self._add(msgpack.encode(_Page(table.columns, dated)))

    def page(self, table: Table, name: str) -> list[Dumped]:
        """The rows that have not expired, with None in any column that was added since."""
        page, now = msgpack.decode(self._read(name), type=_Page), int(time.time())
        found: list[Dumped] = []
        for partition, row, expires in page.rows:
            if expires is None or expires > now:
                named = dict(zip(page.columns, row, strict=True))
                found.append(
                    (partition, tuple(map(named.get, table.columns)), expires and expires - now)
                )
        return found

    def rows(self, table: Table, pages: Pages) -> Iterator[Row]:
        for name in pages.get(table.name, ()):
            yield from (row for _, row, _ in self.page(table, name))

    def add_contents(self, contents: Contents) -> str:
        return self._add(msgpack.encode(contents))

    def contents(self, name: str) -> Contents:
        return msgpack.decode(self._read(name), type=Contents)

    def add_body(self, body: BodyRef, chunks: Sequence[bytes]) -> None:
        kind = _RECIPES if any(map(recipes.is_recipe, chunks)) else _BODIES
        files.write(self._file(kind, name_of(body)), msgpack.encode(chunks))

    def chunks(self, body: BodyRef) -> list[bytes]:
        """None of them is a recipe."""
        return self.parts.follow(_chunks_in(self.body_file(body)))

    def whole_bodies(self) -> dict[str, set[str]]:
        """By name, those that lack no part, each with the blobs that it needs."""
        found = {}
        for name in files.names_in(self.path / _RECIPES, "*/*"):
            with suppress(Damaged):
                needed = recipes.blobs_of(_chunks_in(self._file(_RECIPES, name)))
                if all(self.parts.file(each).exists() for each in needed):
                    found[name] = needed
        return found | {name: set() for name in files.names_in(self.path / _BODIES, "*/*")}

    def body_file(self, body: BodyRef) -> Path:
        whole, recipe = (self._file(kind, name_of(body)) for kind in (_BODIES, _RECIPES))
        return recipe if recipe.exists() and not whole.exists() else whole

    def page_file(self, name: str) -> Path:
        return self.path / "rows" / name

    def _file(self, kind: str, name: str) -> Path:
        return self.path / kind / name[:2] / name

    def _add(self, content: bytes) -> str:
        name = blake2b(content, digest_size=20).hexdigest()
        if not files.is_sound(self.page_file(name)):
            files.write(self.page_file(name), zstandard.compress(content))
        return name

    def _read(self, name: str) -> bytes:
        return zstandard.decompress(files.read(self.page_file(name)))


def _chunks_in(path: Path) -> list[bytes]:
    return msgpack.decode(files.read(path), type=list[bytes])


def parts_in(top: Path) -> Parts:
    return Parts(top / "parts")


def store_shelf(top: Path) -> Shelf:
    return Shelf(top / "store", parts_in(top))


def account_shelf(top: Path, account: str) -> Shelf:
    return Shelf(top / "accounts" / account, parts_in(top))


def name_of(body: BodyRef) -> str:
    """With the count of chunks, so that a body which was met half written is not taken for it."""
    return f"{body.pack}-{body.part}-{body.chunks}"


def page_names(pages: Pages) -> list[str]:
    return [name for names in pages.values() for name in names]


def backups_in(top: Path) -> list[str]:
    """Oldest first."""
    return sorted(files.names_in(top / "backups", "????-??-??T??????Z"))


def finished_in(top: Path) -> list[str]:
    """As `backups_in`, for a caller who needs one."""
    if names := backups_in(top):
        return names
    raise NotFound(f"No backup in {top} was finished.")


def manifest_file(top: Path, name: str) -> Path:
    return top / "backups" / name


def write_manifest(top: Path, manifest: Manifest) -> None:
    path = manifest_file(top, manifest.name)
    files.write(path, zstandard.compress(msgpack.encode(manifest)))
    files.sync(path.parent, top)


def read_manifest(top: Path, name: str | None = None) -> Manifest:
    """By default the latest. A name may be cut short, as to a date, for the latest that fits."""
    fitting = [each for each in finished_in(top) if each.startswith(name or "")]
    if not fitting:
        raise NotFound(f"There is no backup {name}. To see them: mailstore backup {top} --list")
    encoded = zstandard.decompress(files.read(manifest_file(top, fitting[-1])))
    release = msgpack.decode(encoded, type=_Release)
    if release.format > FORMAT or not all(
        table in TABLES and set(columns) <= set(TABLES[table].columns)
        for table, columns in release.columns.items()
    ):
        raise InvalidRequest(f"A newer release made the backup {fitting[-1]}: upgrade mailstore.")
    return msgpack.decode(encoded, type=Manifest)

"""`mailstore account import`."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, TypeVar

import typer

from mailstore.accounts import audit
from mailstore.accounts.addresses import canonical_domain
from mailstore.accounts.hashes import foreign_hashes
from mailstore.admin.account_import import passwd_file, spreadsheet, virtual_map
from mailstore.admin.account_import.accounts import Run, import_accounts
from mailstore.admin.account_import.aliases import import_aliases
from mailstore.admin.account_import.lines import Defaults, Listed, Outcome, Result, read_lines
from mailstore.cli.options import Json, Store, run
from mailstore.engines.sqlite.database import holds_store
from mailstore.engines.url import is_url
from mailstore.errors import InvalidRequest
from mailstore.mail.storage.worker import Worker

T = TypeVar("T")

_MADE = (Result.ACCOUNT, Result.DOMAIN, Result.ALIAS, Result.GROUP, Result.FORWARD)


def import_(
    store: Store,
    file: Annotated[
        Path | None, typer.Argument(help="Dovecot's passwd-file, or a CSV file with a header.")
    ] = None,
    aliases: Annotated[
        Path | None, typer.Option(metavar="VIRTUAL", help="Postfix's map of virtual aliases.")
    ] = None,
    domain: Annotated[str | None, typer.Option(help="The domain of names without one.")] = None,
    scheme: Annotated[
        str | None, typer.Option(help="The scheme of passwords without one, such as SHA512-CRYPT.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="Of a file without a byte order mark.")] = "utf-8",
    refresh_hashes: Annotated[
        bool,
        typer.Option("--refresh-hashes", help="Replace imported hashes that were never used."),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Change nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Make the accounts and aliases that another server's files list, where they are missing."""
    if not (file or aliases):
        raise InvalidRequest("Name a file of accounts, or give --aliases.")
    if scheme:
        foreign_hashes.check_scheme(scheme)
    defaults = Defaults(domain and canonical_domain(domain), scheme)
    listed, unread = _sorted(_read_accounts(file, encoding, defaults) if file else ())
    entries, unmapped = _sorted(
        virtual_map.read(read_lines(aliases, encoding), defaults) if aliases else ()
    )

    async def work(worker: Worker) -> list[tuple[Path | None, list[Outcome]]]:
        this = Run(worker, audit.command_user(), dry_run, refresh_hashes)
        return [
            (file, unread + await import_accounts(this, listed)),
            (aliases, unmapped + await import_aliases(this, entries)),
        ]

    with ExitStack() as stack:
        if dry_run and not is_url(store) and not holds_store(Path(store)):
            store = stack.enter_context(TemporaryDirectory())  # an empty one stands in for it
        by_file = run(store, work, create=True, announce=not dry_run)
    told = [(path, each) for path, found in by_file for each in sorted(found, key=lambda o: o.line)]
    _report(told, dry_run, as_json)
    if any(each.result is Result.BAD for _, each in told):
        raise typer.Exit(1)


def _read_accounts(file: Path, encoding: str, defaults: Defaults) -> Iterable[Listed | Outcome]:
    lines = read_lines(file, encoding)
    header, is_passwd = spreadsheet.find_header(lines), passwd_file.is_one(lines)
    # A comment such as `# Mail` reads as a header of one column.
    if header and (header.known > 1 or not is_passwd):
        if header.ignored:
            print(f"{file}: Ignoring the columns {header.ignored}", file=sys.stderr)
        return spreadsheet.read(lines, header, defaults)
    if is_passwd:
        return passwd_file.read(lines, defaults)
    raise InvalidRequest(
        f"{file} has neither lines such as user:password, nor a header with a column 'address'."
    )


def _sorted(read: Iterable[T | Outcome]) -> tuple[list[T], list[Outcome]]:
    """The good lines, and the bad."""
    found = list(read)
    return (
        [each for each in found if not isinstance(each, Outcome)],
        [each for each in found if isinstance(each, Outcome)],
    )


def _report(told: Sequence[tuple[Path | None, Outcome]], dry_run: bool, as_json: bool) -> None:
    counts = Counter(each.result for _, each in told)
    remarks = [(path, each) for path, each in told if each.remark]
    if as_json:
        lines = [
            {"file": str(path), "line": o.line, "bad": o.result is Result.BAD, "remark": o.remark}
            for path, o in remarks
        ]
        print(json.dumps({**{each: counts[each] for each in Result}, "remarks": lines}))
        return
    for path, each in remarks:
        print(f"{path}, line {each.line}: {each.remark}", file=sys.stderr)
    made = ", ".join(f"{each} {counts[each]:,}" for each in _MADE if counts[each])
    print(f"{'Would add' if dry_run else 'Added'}: {made or 'nothing'}")
    for result, words in (
        (Result.HASH, "Hashes to refresh" if dry_run else "Hashes refreshed"),
        (Result.UNCHANGED, "Lines that needed nothing"),
        (Result.BAD, "Bad lines"),
    ):
        if counts[result]:
            print(f"{words}: {counts[result]:,}")

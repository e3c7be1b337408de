"""`mailstore migrate`. The driver is slow to import, so that waits until the command runs."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mailstore.admin.upgrading import accounts as upgrading
from mailstore.cli.options import Json, Store, run, upgrade_accounts
from mailstore.cli.output.narration import narrated
from mailstore.engines.sqlite.database import holds_store, is_of_earlier_format
from mailstore.engines.url import is_url, parse_url
from mailstore.errors import InvalidRequest
from mailstore.mail.model.values import FORMAT
from mailstore.schema.replication import parse_replication, spelled

if TYPE_CHECKING:
    from mailstore.schema.migrate import MigrationPlan, MigrationStatus


def migrate(
    store: Store,
    replication: Annotated[
        str | None,
        typer.Option(
            envvar="MAILSTORE_REPLICATION",
            show_default="3 in each datacenter, or as many as it has nodes",
            help="The replicas of a new keyspace: 3, or dc1=3,dc2=3.",
        ),
    ] = None,
    status: Annotated[
        bool, typer.Option("--status", help="List each migration's state, and change nothing.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what would run, and change nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Create the Cassandra keyspace or apply the migrations it lacks, and upgrade the accounts."""
    from mailstore.engines.cassandra.session import connect
    from mailstore.schema import migrate as runner

    if status and dry_run:
        raise InvalidRequest("give either --status or --dry-run")
    wanted = None if replication is None else parse_replication(replication)
    if not is_url(store):
        _migrate_embedded(store, only_look=status or dry_run, as_json=as_json)
        return
    url = parse_url(store)
    session = connect(url, follow_schema=False)
    with session.cluster, narrated("mailstore.schema"):
        if status:
            found = runner.status(session, url.keyspace)
            is_current = all(each.state in ("applied", "newer") for each in found.migrations)
            behind = _count_behind(store) if is_current else None
            report = asdict(found) | {"accounts_to_upgrade": behind}
            print(json.dumps(report) if as_json else _listing(found) + _waiting(behind))
            return
        plan = (runner.plan if dry_run else runner.migrate)(session, url.keyspace, wanted)
    report = _report(url.keyspace, plan, dry_run)
    text = f"Keyspace {url.keyspace} is up to date."
    if not dry_run:
        report["accounts_upgraded"] = run(store, upgrade_accounts)
    elif plan.steps:
        text = _script(url.keyspace, plan)
    elif behind := _count_behind(store):
        report["accounts_to_upgrade"] = behind
        text = f"Keyspace {url.keyspace} has every migration.{_waiting(behind)}"
    print(json.dumps(report) if as_json else text)


def _migrate_embedded(store: str, *, only_look: bool, as_json: bool) -> None:
    report: dict[str, object] = {"keyspace": None, "migrations": []}
    text = "The embedded store is up to date."
    if not holds_store(Path(store)):
        text = "The embedded store needs no migrations. "
        text += f"There is none at {store}: `mailstore account add` makes one."
    elif not only_look:
        report["accounts_upgraded"] = run(store, upgrade_accounts, upgrade=False)
    elif is_of_earlier_format(Path(store)) or _count_behind(store):
        report["needs_upgrade"] = True
        text = f"The embedded store needs the upgrade to format {FORMAT}: run `mailstore migrate`."
    print(json.dumps(report) if as_json else text)


def _count_behind(store: str) -> int:
    return run(store, lambda worker: upgrading.count_behind(worker.engine), upgrade=False)


def _waiting(accounts: int | None) -> str:
    return f"\nAccounts that need the upgrade to format {FORMAT}: {accounts:,}" if accounts else ""


def _listing(status: "MigrationStatus") -> str:
    if status.replication is None:
        lines = [f"Keyspace {status.keyspace} does not exist."]
    else:
        lines = [f"Keyspace {status.keyspace} has replication {spelled(status.replication)}."]
    width = max(len(standing.name) for standing in status.migrations)
    for standing in status.migrations:
        line = f"{standing.name:<{width}}  {standing.state}"
        if 0 < standing.done < standing.statements:
            line += f" ({standing.done} of {standing.statements} statements)"
        lines.append(line)
    return "\n".join(lines)


def _script(keyspace: str, plan: "MigrationPlan") -> str:
    parts = []
    if plan.new_keyspace:
        parts.append(f"-- Creates keyspace {keyspace} with replication {spelled(plan.replication)}")
    for step in plan.steps:
        resumed = f", from statement {step.done + 1}" if step.done else ""
        parts.append(f"-- {step.migration.name}{resumed}")
        parts.extend(f"{statement};" for statement in step.statements)
    if not plan.new_keyspace:
        parts.append(f"-- Then upgrades each account that is not yet in format {FORMAT}")
    return "\n\n".join(parts)


def _report(keyspace: str, plan: "MigrationPlan", dry_run: bool) -> dict[str, object]:
    return {
        "keyspace": keyspace,
        "dry_run": dry_run,
        "new_keyspace": plan.new_keyspace,
        "replication": plan.replication,
        "migrations": [
            {"name": step.migration.name, "cql": step.statements} for step in plan.steps
        ],
    }

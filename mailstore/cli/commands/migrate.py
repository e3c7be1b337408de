"""`mailstore migrate`. The driver is slow to import, so that waits until the command runs."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mailstore.cli.options import Json, Store, run, upgrade_accounts
from mailstore.cli.output.narration import narrated
from mailstore.engines.sqlite.database import holds_store
from mailstore.engines.url import is_url, parse_url
from mailstore.errors import InvalidRequest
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
    """Create the Cassandra keyspace, apply the migrations it lacks, and upgrade its accounts."""
    from mailstore.engines.cassandra.session import connect
    from mailstore.schema import migrate as runner

    if status and dry_run:
        raise InvalidRequest("give either --status or --dry-run")
    wanted = None if replication is None else parse_replication(replication)
    if not is_url(store):
        nothing = "The embedded store needs no migrations."
        if not holds_store(Path(store)):
            nothing += f" There is none at {store}: `mailstore account add` makes one."
        elif not (status or dry_run):
            run(store, upgrade_accounts)
        print(json.dumps({"keyspace": None, "migrations": []}) if as_json else nothing)
        return
    url = parse_url(store)
    session = connect(url, follow_schema=False)
    with session.cluster, narrated("mailstore.schema"):
        if status:
            found = runner.status(session, url.keyspace)
            print(json.dumps(asdict(found)) if as_json else _listing(found))
            return
        plan = (runner.plan if dry_run else runner.migrate)(session, url.keyspace, wanted)
    if not dry_run:
        run(store, upgrade_accounts)
    if as_json:
        print(json.dumps(_report(url.keyspace, plan, dry_run)))
    elif dry_run and plan.steps:
        print(_script(url.keyspace, plan))
    else:
        print(f"Keyspace {url.keyspace} is up to date.")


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

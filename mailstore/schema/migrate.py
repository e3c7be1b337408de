"""Brings a keyspace to the schema of this release. Every call blocks.

Cassandra has no transaction around changes of schema. So a run holds a lease, sends one statement
at a time, waits until the nodes agree, and records how far it has come. After a kill the next run
goes on from the record, and may send the last statement again: each must be safe to repeat.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cassandra.cluster import Session

from mailstore.errors import Conflict, MailstoreError
from mailstore.schema import history
from mailstore.schema.history import MigrationState, Standing
from mailstore.schema.keyspace import create_keyspace, nodes_by_datacenter, replication_of
from mailstore.schema.lease import MigrationLease, leased
from mailstore.schema.migrations import Migration, shipped
from mailstore.schema.replication import (
    Factors,
    Replication,
    factors_for,
    require_replication,
    spelled,
)
from mailstore.schema.statements import await_agreement, change_schema, explained

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class MigrationStatus:
    keyspace: str
    replication: Factors | None  # None while there is no keyspace
    format: int | None
    migrations: list[Standing]


@dataclass(frozen=True, slots=True)
class Step:
    """What is left to do of one migration."""

    migration: Migration
    done: int

    @property
    def statements(self) -> tuple[str, ...]:
        return self.migration.statements[self.done :]


@dataclass(frozen=True, slots=True)
class MigrationPlan:
    replication: Factors
    new_keyspace: bool
    steps: list[Step]


def require_current(
    session: Session, keyspace: str, *, migrations: Sequence[Migration] | None = None
) -> None:
    """One query. Migrations of a later release are no obstacle."""
    with explained(f"Cannot read keyspace {keyspace}"):
        steps = _steps(session, keyspace, migrations or shipped())
    if steps:
        name = steps[0].migration.name
        problem = f"has a half-applied {name}" if steps[0].done else f"lacks {name}"
        raise MailstoreError(
            f"Keyspace {keyspace} {problem}: run `mailstore migrate` with the same --store"
        )


def status(
    session: Session, keyspace: str, *, migrations: Sequence[Migration] | None = None
) -> MigrationStatus:
    with explained(f"Cannot read keyspace {keyspace}"):
        replication = replication_of(session, keyspace)
        past = history.read(session, keyspace)
    standings = {
        number: Standing(record.name, MigrationState.NEWER, record.done, record.statements)
        for number, record in past.records.items()
    } | {migration.number: past.standing(migration) for migration in migrations or shipped()}
    return MigrationStatus(
        keyspace, replication, past.format, [standings[n] for n in sorted(standings)]
    )


def plan(
    session: Session,
    keyspace: str,
    replication: Replication | None = None,
    *,
    migrations: Sequence[Migration] | None = None,
) -> MigrationPlan:
    """What `migrate` would do, or why it would refuse. Changes nothing."""
    migrations = migrations or shipped()
    with explained(f"Cannot read keyspace {keyspace}"):
        actual = replication_of(session, keyspace)
        if actual is None:
            steps = [Step(migration, 0) for migration in migrations]
            return MigrationPlan(
                factors_for(nodes_by_datacenter(session), replication), True, steps
            )
        require_replication(keyspace, actual, replication)
        return MigrationPlan(actual, False, _steps(session, keyspace, migrations))


def migrate(
    session: Session,
    keyspace: str,
    replication: Replication | None = None,
    *,
    migrations: Sequence[Migration] | None = None,
) -> MigrationPlan:
    """Creates the keyspace if need be, applies what it lacks, and gives what this run did."""
    first = plan(session, keyspace, replication, migrations=migrations)
    if not first.steps:
        return first
    with explained(f"Cannot migrate keyspace {keyspace}"):
        await_agreement(session)
        if first.new_keyspace:
            log.info("Creating %s with replication %s", keyspace, spelled(first.replication))
            create_keyspace(session, keyspace, first.replication)
        with leased(session, keyspace) as lease:
            # Another run may have come first, and been killed before the nodes agreed.
            await_agreement(session)
            left = plan(session, keyspace, replication, migrations=migrations)
            history.create(session, keyspace)
            # The files name no keyspace, and USE would change the caller's session.
            with session.cluster.connect(keyspace) as inside:
                for step in left.steps:
                    _apply(inside, keyspace, step, lease)
    return replace(left, new_keyspace=first.new_keyspace)


def _steps(session: Session, keyspace: str, migrations: Sequence[Migration]) -> list[Step]:
    past = history.read(session, keyspace)
    steps = []
    for migration in migrations:
        standing = past.standing(migration)
        if standing.state is MigrationState.CHANGED:
            raise Conflict(
                f"Migration {migration.name} was changed after keyspace {keyspace} got it: "
                "restore the file, and put the change in a new one"
            )
        if standing.state is not MigrationState.APPLIED:
            steps.append(Step(migration, standing.done))
    return steps


def _apply(session: Session, keyspace: str, step: Step, lease: MigrationLease) -> None:
    migration, total = step.migration, len(step.migration.statements)
    if step.done:
        log.info("Resuming %s at statement %d of %d", migration.name, step.done + 1, total)
    else:
        log.info("Applying %s", migration.name)
    lease.renew()
    history.record(session, keyspace, migration, step.done)
    for number, statement in enumerate(step.statements, step.done + 1):
        with explained(f"Migration {migration.name} stopped at statement {number} of {total}"):
            change_schema(session, statement)
            lease.renew()
            history.record(session, keyspace, migration, number)

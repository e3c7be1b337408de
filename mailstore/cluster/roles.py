"""The cluster's one role, which takes the place of the superuser that Cassandra ships with.

Every node keeps a copy of it and asks only itself, so a client can log in at the last node alive.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from cassandra.cluster import Session

from mailstore.cluster import readiness
from mailstore.cluster.layout import Node
from mailstore.cluster.sessions import FAILURES, Login, connected

_STOCK = "cassandra"  # both the superuser's name and its password


def replace_stock_role(nodes: Sequence[Node], port: int, login: Login) -> None:
    """`nodes` are the whole ring, and may still be starting. It is safe to repeat."""
    stock = replace(login, user=_STOCK, password=_STOCK)

    def create() -> None:
        with connected(nodes[0], port, stock) as session:
            _set_copies(session, len(nodes))
            session.execute("SELECT * FROM system_auth.roles")  # read repair fills the new copies
            session.execute(
                "CREATE ROLE IF NOT EXISTS %s WITH SUPERUSER = true AND LOGIN = true "
                "AND PASSWORD = %s",
                (login.user, login.password),
            )

    def is_replaced() -> bool:
        # Each is asked: after a run that was cut short, only one may find the stock role.
        views = [readiness.sees(node, nodes, port, True, stock) for node in nodes]
        if all(views):
            with suppress(*FAILURES):
                create()
        with suppress(*FAILURES), connected(nodes[0], port, login) as session:
            session.execute(f"DROP ROLE IF EXISTS {_STOCK}")
            session.execute("SELECT * FROM system_auth.roles")
            return True
        return False

    readiness.until(is_replaced, nodes, port, nodes[0])


def keep_copies(count: int, nodes: Sequence[Node], port: int, login: Login) -> None:
    """Comes before the ring changes to `count` nodes, so that one that joins is sent the role."""

    def is_set() -> bool:
        with suppress(*FAILURES), connected(nodes[0], port, login) as session:
            _set_copies(session, count)
            return True
        return False

    readiness.until(is_set, nodes, port, nodes[0])


def _set_copies(session: Session, count: int) -> None:
    [(replication,)] = session.execute(
        "SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = 'system_auth'"
    )
    if replication.get("replication_factor") != str(count):
        wanted = {"class": "SimpleStrategy", "replication_factor": count}
        session.execute("ALTER KEYSPACE system_auth WITH replication = %s", (wanted,))

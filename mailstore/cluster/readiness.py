"""When nodes are ready: each serves clients, reaches all the others and has their schema."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from mailstore.cluster import processes
from mailstore.cluster.layout import Node
from mailstore.cluster.sessions import ANONYMOUS, FAILURES, Login, connected
from mailstore.errors import MailstoreError

_PATIENCE = 600  # seconds; a node may have a long commit log to replay


def wait(nodes: Sequence[Node], port: int, login: Login, *, whole: bool) -> None:
    """`whole` says that the ring has no nodes but these."""
    for node in nodes:
        until(partial(sees, node, nodes, port, whole, login), nodes, port, node)


def until(condition: Callable[[], bool], nodes: Sequence[Node], port: int, suspect: Node) -> None:
    """Tries `condition` whenever all of `nodes` take clients."""
    deadline = time.monotonic() + _PATIENCE
    while not (_all_serve(nodes, port) and condition()):
        if time.monotonic() > deadline:
            raise MailstoreError(
                f"The cluster is not ready after {_PATIENCE} seconds: see {suspect.log}"
            )
        time.sleep(0.25)


def _all_serve(nodes: Sequence[Node], port: int) -> bool:
    running = []
    for node in nodes:
        process = processes.find(node)
        if process is None:
            raise MailstoreError(f"The node on {node.address} died while starting: see {node.log}")
        running.append(process)
    return all(processes.is_serving(process, port) for process in running)


def sees(
    node: Node, nodes: Sequence[Node], port: int, whole: bool, login: Login = ANONYMOUS
) -> bool:
    try:
        with connected(node, port, login) as session:
            peers = session.execute(
                "SELECT peer, host_id, native_address, data_center, rack, tokens, schema_version "
                "FROM system.peers_v2"
            )
            [(version,)] = session.execute("SELECT schema_version FROM system.local")
            agreeing = [row.peer for row in peers if all(row) and row.schema_version == version]
            if not {node.address, *agreeing}.issuperset(other.address for other in nodes):
                return False
            if whole:
                # Those rows outlive a restart. A scan of the ring needs every node to be alive.
                session.execute("SELECT role FROM system_auth.roles")
            return True
    except FAILURES:
        return False

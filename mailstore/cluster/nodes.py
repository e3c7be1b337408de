"""Start, stop and look at the cluster that lives in a directory. Every call blocks."""

import logging
import re
import secrets
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mailstore.cluster import (
    configuration,
    credentials,
    jars,
    java,
    ports,
    processes,
    readiness,
    roles,
)
from mailstore.cluster.layout import ClusterLayout, Node, address_of, load, save
from mailstore.cluster.lock import locked
from mailstore.cluster.sessions import login_for
from mailstore.errors import MailstoreError

DEFAULT_PORT = 9042
MAX_NODES = 16

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class NodeStatus:
    address: str
    pid: int | None
    up: bool  # takes clients; a node that is still starting has a pid but is not up
    log: Path


@dataclass(frozen=True, slots=True)
class Status:
    url: str | None  # None if the directory holds no cluster
    nodes: list[NodeStatus]


def start(
    directory: Path,
    nodes: int | None = None,
    *,
    testing: bool = False,
    port: int | None = None,
    heap: str | None = None,
    sites: int | None = None,
) -> str:
    """Starts the nodes that are not running, and gives the store's URL once all are ready.

    What is left out stays as it was. `testing` makes a new cluster small and quick to start, on
    any free port.
    """
    if nodes is not None and not 1 <= nodes <= MAX_NODES:
        raise MailstoreError(f"A cluster on one host has 1 to {MAX_NODES} nodes, not {nodes}")
    heap = None if heap is None else _java_size(heap)
    directory = directory.resolve()
    with locked(directory):
        known = load(directory)
        layout = known or _new_layout(nodes or sites or 1, sites or 1, port, testing)
        if sites not in (None, layout.sites):
            raise MailstoreError(
                f"The cluster in {directory} was made with --sites {layout.sites}: "
                "leave that out, or give another --dir"
            )
        layout = _changed(directory, layout, nodes, port, heap)
        for node in _stopped(layout.nodes(directory)):
            ports.require_free(node.address, layout.port, "choose another with --port")
            ports.require_free(node.address, layout.internode_port, "the nodes talk on it")
        if known is None:
            credentials.generate(directory)
        save(directory, layout)
        if layout.access == "stock":
            layout = _replace_stock_role(directory, layout)
        _start_in_order(directory, layout)
    if layout.access == "open":
        log.warning("Every user of this host can use the cluster: run `mailstore cluster secure`")
    return layout.url(directory)


def secure(directory: Path) -> str:
    """Gives secrets to a cluster that has none, which restarts it. Gives the store's new URL."""
    directory = directory.resolve()
    _existing(directory)  # since locking would make the directory
    with locked(directory):
        layout = _existing(directory)
        if layout.access == "open":
            _end(layout.nodes(directory))
            credentials.generate(directory)
            save(directory, replace(layout, access="stock"))
    return start(directory)


def remove(directory: Path, number: int) -> str:
    """Has a node hand its data to the others, and deletes it. Gives the store's new URL."""
    directory = directory.resolve()
    _existing(directory)  # since locking would make the directory
    with locked(directory):
        layout, node = _existing(directory), Node(directory, number)
        if layout.seed_numbers == [number]:
            raise MailstoreError(f"Node {number} is the last seed: the others find the ring by it")
        if number not in layout.numbers:
            raise MailstoreError(f"The cluster in {directory} has no node {number}")
        members = layout.nodes(directory)
        if _stopped(members):
            raise MailstoreError("Every node must be running: run `mailstore cluster start`")
        # Cassandra lets no node go while a keyspace has a copy on each.
        _keep_copies(directory, layout, members, len(members) - 1)
        try:
            if nodetool(directory, ["decommission"], number):
                raise MailstoreError(f"Node {number} has not left the ring: see {node.log}")
        except MailstoreError:
            _keep_copies(
                directory, layout, [each for each in members if each != node], len(members)
            )
            raise
        _end([node])
        layout = replace(layout, removed=[*layout.removed, number])
        save(directory, layout)
        shutil.rmtree(node.directory)
    return layout.url(directory)


def stop(directory: Path) -> int:
    """Ends the processes that `start` made, and says how many there were."""
    directory = directory.resolve()
    if not directory.is_dir():
        return 0
    with locked(directory):
        layout = load(directory)
        return _end(layout.nodes(directory) if layout else [])


def status(directory: Path) -> Status:
    directory = directory.resolve()
    layout = load(directory)
    if layout is None:
        return Status(None, [])
    return Status(
        layout.url(directory), [_status(layout, node) for node in layout.nodes(directory)]
    )


def nodetool(directory: Path, arguments: Sequence[str], number: int | None = None) -> int:
    """Runs nodetool against that node, or the first that is running, and gives its exit status."""
    directory = directory.resolve()
    layout = _existing(directory)
    nodes = [node for node in layout.nodes(directory) if number in (None, node.number)]
    if not nodes:
        raise MailstoreError(f"The cluster in {directory} has no node {number}")
    process = next(filter(None, map(processes.find, nodes)), None)
    if process is None:
        problem = "No node is running" if number is None else f"Node {number} is not running"
        raise MailstoreError(f"{problem} in {directory}: run `mailstore cluster start`")
    login = (
        "--username",
        credentials.USER,
        "--password-file",
        str(directory / credentials.JMX_PASSWORDS),
    )
    command = [
        str(java.for_nodetool()),
        *java.FLAGS,
        *java.QUICK_START,
        "-Xmx128M",
        f"-Dlogback.configurationFile={Path(__file__).with_name('logback-nodetool.xml')}",
        "org.apache.cassandra.tools.NodeTool",
        *("--host", "127.0.0.1", "--port", str(processes.jmx_port(process))),
        *(() if layout.access == "open" else login),
        *arguments,
    ]
    return subprocess.run(command, env=java.environment(jars.class_path()), check=False).returncode


def _existing(directory: Path) -> ClusterLayout:
    layout = load(directory)
    if layout is None:
        raise MailstoreError(f"There is no cluster in {directory}")
    return layout


def _new_layout(size: int, sites: int, port: int | None, testing: bool) -> ClusterLayout:
    if sites > size:
        raise MailstoreError(f"{sites} sites need at least {sites} nodes, not {size}")
    addresses = [address_of(number) for number in range(1, size + 1)]
    port = port or (ports.choose(addresses) if testing else DEFAULT_PORT)
    return ClusterLayout(
        name=f"mailstore-{secrets.token_hex(4)}",
        size=size,
        seeds=size,
        port=port,
        internode_port=ports.choose(addresses, avoid=[port]),
        heap=None,
        testing=testing,
        sites=sites,
        access="stock",
    )


def _changed(
    directory: Path, layout: ClusterLayout, size: int | None, port: int | None, heap: str | None
) -> ClusterLayout:
    size = size + len(layout.removed) if size else layout.size
    wanted = replace(layout, size=size, port=port or layout.port, heap=heap or layout.heap)
    if wanted.size < layout.size:
        raise MailstoreError(
            f"The cluster in {directory} has {len(layout.numbers)} nodes and cannot shrink by "
            "--nodes: run `mailstore cluster remove`, or give another --dir"
        )
    running = any(map(processes.find, layout.nodes(directory)))
    if running and (wanted.port, wanted.heap) != (layout.port, layout.heap):
        raise MailstoreError("To change the port or the heap, first run `mailstore cluster stop`")
    return wanted


def _java_size(heap: str) -> str:
    size = re.fullmatch(r"([0-9]{1,6}) ?([MG])(I?B)?", heap.upper())
    if size is None or int(size[1]) * (1024 if size[2] == "G" else 1) < 512:
        raise MailstoreError(f"The heap must be a size of at least 512M, such as 4G, not {heap!r}")
    return size[1] + size[2]


def _replace_stock_role(directory: Path, layout: ClusterLayout) -> ClusterLayout:
    ring = [
        node for node in layout.nodes(directory) if node.number <= layout.seeds or node.has_data
    ]
    _launch(layout, _stopped(ring))
    roles.replace_stock_role(ring, layout.port, login_for(directory, layout))
    if layout.is_sealed:
        log.info("The password is set; restarting to let clients in")
        _end(ring)
    layout = replace(layout, access="password")
    save(directory, layout)
    return layout


def _start_in_order(directory: Path, layout: ClusterLayout) -> None:
    """The seeds start together. The others follow singly, as a ring takes in one at a time."""
    members, login = layout.nodes(directory), login_for(directory, layout)
    for count in range(layout.seeds, layout.size + 1):
        begun = [node for node in members if node.number <= count]
        if begun[-1].number > layout.seeds and not begun[-1].has_data:
            _keep_copies(directory, layout, begun[:-1], len(begun))
        _launch(layout, _stopped(begun))
        readiness.wait(begun, layout.port, login, whole=begun == members)
    _keep_copies(directory, layout, members, len(members))  # in case a removal was cut short


def _keep_copies(
    directory: Path, layout: ClusterLayout, running: Sequence[Node], count: int
) -> None:
    if layout.access != "open":
        roles.keep_copies(count, running, layout.port, login_for(directory, layout))


def _stopped(nodes: Sequence[Node]) -> list[Node]:
    return [node for node in nodes if processes.find(node) is None]


def _end(nodes: Sequence[Node]) -> int:
    running = list(filter(None, map(processes.find, nodes)))
    processes.end(running)
    return len(running)


def _launch(layout: ClusterLayout, nodes: Sequence[Node]) -> None:
    if not nodes:
        return
    program, class_path = java.for_nodes(), jars.class_path()
    chosen = [layout.port, layout.internode_port]
    for node in nodes:
        log.info("Starting the node on %s, which logs to %s", node.address, node.log)
        chosen.append(jmx_port := ports.choose(["127.0.0.1"], avoid=chosen))
        configuration.write(layout, node)
        arguments = configuration.arguments(layout, node, class_path, jmx_port)
        processes.spawn(node, [str(program), *arguments], java.environment(class_path))


def _status(layout: ClusterLayout, node: Node) -> NodeStatus:
    process = processes.find(node)
    if process is None:
        return NodeStatus(node.address, None, False, node.log)
    return NodeStatus(
        node.address, process.pid, processes.is_serving(process, layout.port), node.log
    )

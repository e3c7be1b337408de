"""Nodes like those of `mailstore cluster start --testing`, each in its own namespace.

They need no secrets, since nothing outside the sandbox can reach them.
"""

import secrets
import subprocess
import time
from functools import cache
from hashlib import sha256
from pathlib import Path

import yaml
from platformdirs import user_cache_path

from loadtest.faults import network
from loadtest.faults.network import NODES
from loadtest.faults.process import PATIENCE, Process
from loadtest.faults.sandbox import SCRATCH
from mailstore.cluster import configuration, jars, java, readiness
from mailstore.cluster.layout import ClusterLayout, Node

_JMX_PORT = 7199
_FLAGS = SCRATCH / "java-flags"
# The jars are pinned by their hashes.
_UNVERIFIED = "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
_CLASSES = "classes.txt"  # in the node's directory
_LAYOUT = ClusterLayout(
    name="faults",
    size=len(NODES),
    seeds=len(NODES),
    port=9042,
    internode_port=7000,
    heap=None,
    testing=True,
)

STORE = f"cassandra://{','.join(map(network.address_of, NODES))}/mailstore"


class _OnTheBridge(Node):
    @property
    def address(self) -> str:
        return network.address_of(self.number)


_MEMBERS = [_OnTheBridge(SCRATCH, number) for number in NODES]


def start(logs: Path) -> dict[int, Process]:
    program, class_path = java.for_nodes(), jars.class_path()
    is_archived = _archive().exists()
    _use(
        f"-XX:SharedArchiveFile={_archive()}"
        if is_archived
        else f"-XX:DumpLoadedClassList={_CLASSES}"
    )
    processes = {}
    for node in _MEMBERS:
        _configure(node)
        log = logs / f"node{node.number}.log"
        log.write_bytes(b"")
        node.log.symlink_to(log)
        arguments = configuration.arguments(_LAYOUT, node, class_path, _JMX_PORT)
        command = [*network.inside(node.number), str(program), f"@{_FLAGS}", *arguments]
        processes[node.number] = process = Process(
            command, java.environment(class_path), log, (node.address, _LAYOUT.port), node.directory
        )
        process.start()
    for process in processes.values():
        process.await_ready()
    await_whole_ring()
    return processes


def archive_classes() -> None:
    """A node starts sooner from an archive of the classes that it loads, which later runs share."""
    archive, classes = _archive(), _MEMBERS[0].directory / _CLASSES
    if not archive.exists():
        draft = archive.with_suffix(f".{secrets.token_hex(4)}")
        dump = [
            "-Xshare:dump",
            f"-XX:SharedClassListFile={classes}",
            f"-XX:SharedArchiveFile={draft}",
        ]
        environment = java.environment(jars.class_path())
        command = [str(java.for_nodes()), *dump]
        if not subprocess.run(
            command, env=environment, capture_output=True, check=False
        ).returncode:
            draft.replace(archive)
    _use(f"-XX:SharedArchiveFile={archive}" if archive.exists() else "")


@cache
def _archive() -> Path:
    """Java ignores one that another build of it has made."""
    made_of = repr([java.for_nodes().resolve(), jars.class_path()])
    return user_cache_path("mailstore") / f"classes-{sha256(made_of.encode()).hexdigest()[:12]}.jsa"


def _use(flag: str) -> None:
    """From each node's next start."""
    _FLAGS.write_text(f'{_UNVERIFIED} "{flag}"' if flag else _UNVERIFIED)


def await_whole_ring() -> None:
    deadline = time.monotonic() + PATIENCE
    for node in _MEMBERS:
        while not readiness.sees(node, _MEMBERS, _LAYOUT.port, whole=True):
            if time.monotonic() > deadline:
                raise SystemExit(f"node{node.number} does not see the others.")
            time.sleep(0.5)


def _configure(node: Node) -> None:
    configuration.write(_LAYOUT, node)
    file = node.directory / "cassandra.yaml"
    settings = yaml.safe_load(file.read_bytes())
    seeds = ",".join(member.address for member in _MEMBERS)
    settings["seed_provider"][0]["parameters"] = [{"seeds": seeds}]
    file.write_text(yaml.safe_dump(settings))

"""What a cluster's directory remembers, and where each node's things are."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from mailstore.cluster import credentials
from mailstore.errors import MailstoreError

_FILE = "cluster.json"
_RING = 2**64


@dataclass(frozen=True, slots=True)
class Node:
    cluster_directory: Path
    number: int  # from 1

    @property
    def address(self) -> str:
        return address_of(self.number)

    @property
    def directory(self) -> Path:
        return self.cluster_directory / f"node{self.number}"

    @property
    def log(self) -> Path:
        return self.directory / "system.log"

    @property
    def has_data(self) -> bool:
        return (self.directory / "data").exists()


@dataclass(frozen=True, slots=True, kw_only=True)
class ClusterLayout:
    name: str  # unique, so that nodes of two clusters refuse each other's gossip
    size: int  # removed nodes count too, since a number is never used again
    seeds: int  # the nodes that the cluster began with; the others joined later
    port: int
    internode_port: int
    heap: str | None
    testing: bool
    sites: int = 1  # datacenters, to which the nodes are dealt in turn
    removed: list[int] = field(default_factory=list)
    # "open" has no secrets. "stock" has them, but Cassandra's own superuser is yet to be replaced.
    access: Literal["open", "stock", "password"] = "open"

    @property
    def is_sealed(self) -> bool:
        """Whether clients must show the nodes' key, as the stock password would let anyone in.

        Lifting that takes a restart, which a cluster for tests is spared.
        """
        return self.access == "stock" and not self.testing

    @property
    def numbers(self) -> list[int]:
        return [number for number in range(1, self.size + 1) if number not in self.removed]

    @property
    def seed_numbers(self) -> list[int]:
        return [number for number in self.numbers if number <= self.seeds]

    def nodes(self, directory: Path) -> list[Node]:
        return [Node(directory, number) for number in self.numbers]

    def url(self, directory: Path) -> str:
        login = ""
        if self.access != "open":
            login = f"{credentials.USER}:{credentials.cql_password(directory)}@"
        hosts = ",".join(map(address_of, self.numbers))
        site = "?local_dc=dc1" if self.sites > 1 else ""
        return f"cassandra://{login}{hosts}:{self.port}/mailstore{site}"

    def datacenter(self, node: Node) -> str:
        return f"dc{(node.number - 1) % self.sites + 1}"

    def token(self, node: Node) -> int:
        """The seeds divide the ring evenly, and each later node halves the widest range."""
        places = [_RING * seed // self.seeds for seed in range(self.seeds)]
        while len(places) < node.number:
            starts = sorted(places)
            ranges = zip(starts, [*starts[1:], _RING], strict=True)
            start, end = max(ranges, key=lambda bounds: bounds[1] - bounds[0])
            places.append((start + end) // 2)
        return places[node.number - 1] - _RING // 2


def address_of(number: int) -> str:
    return f"127.0.0.{number}"


def load(directory: Path) -> ClusterLayout | None:
    file = directory / _FILE
    try:
        return ClusterLayout(**json.loads(file.read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError) as error:
        raise MailstoreError(f"{file} does not describe a cluster: {error}") from error


def save(directory: Path, layout: ClusterLayout) -> None:
    draft = directory / f"{_FILE}.new"
    draft.write_text(json.dumps(asdict(layout), indent=2) + "\n", "utf-8")
    draft.replace(directory / _FILE)

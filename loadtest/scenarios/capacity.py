"""The arithmetic of a capacity plan."""

from dataclasses import dataclass
from math import ceil

TB = 10**12


@dataclass(frozen=True, kw_only=True)
class Demand:
    messages: int
    requests: float  # a second, at the peak
    bytes_a_message: float  # on one replica
    service_ms: float  # of CPU for a request
    store_ms: float  # the same in Cassandra, with one replica


@dataclass(frozen=True, kw_only=True)
class Supply:
    replicas: int
    node_cores: int
    node_tb: float
    host_cores: int  # of a host for the service
    disk_use: float  # the rest is room for compaction and growth
    cpu_use: float
    failures: int  # machines of each kind that may be lost at the peak


@dataclass(frozen=True, kw_only=True)
class Plan:
    stored_tb: float
    store_cores: float
    service_cores: float
    nodes_for_disk: int
    nodes_for_cpu: int
    nodes: int
    hosts: int


def plan(demand: Demand, supply: Supply) -> Plan:
    """Every replica is charged for every request, though a quorum read spares some of them."""
    stored_tb = demand.messages * demand.bytes_a_message * supply.replicas / TB
    store_cores = demand.requests * demand.store_ms / 1000 * supply.replicas
    service_cores = demand.requests * demand.service_ms / 1000
    for_disk = _machines(stored_tb, supply.node_tb * supply.disk_use)
    for_cpu = _machines(store_cores, supply.node_cores * supply.cpu_use)
    return Plan(
        stored_tb=stored_tb,
        store_cores=store_cores,
        service_cores=service_cores,
        nodes_for_disk=for_disk,
        nodes_for_cpu=for_cpu,
        nodes=max(max(for_disk, for_cpu) + supply.failures, supply.replicas),
        hosts=_machines(service_cores, supply.host_cores * supply.cpu_use) + supply.failures,
    )


def _machines(needed: float, each: float) -> int:
    return max(ceil(round(needed / each, 9)), 1)  # an exact fit must not round up

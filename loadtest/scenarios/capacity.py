"""The arithmetic of a capacity plan."""

from dataclasses import dataclass
from math import ceil

TB = 10**12
MILLION = 10**6


@dataclass(frozen=True, kw_only=True)
class Demand:
    messages: int
    requests: float  # a second, at the peak
    bytes_a_message: float  # on one replica
    service_ms: float  # of CPU for a request
    store_ms: float  # the same in Cassandra, with one replica
    blob_bytes_a_message: float = 0  # in the object store, which keeps its own copies
    object_writes: float = 0  # a month
    object_reads: float = 0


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
class Prices:
    core: float  # a month
    disk_tb: float
    blob_tb: float
    million_writes: float
    million_reads: float


@dataclass(frozen=True, kw_only=True)
class Plan:
    stored_tb: float
    blob_tb: float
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
        blob_tb=demand.messages * demand.blob_bytes_a_message / TB,
        store_cores=store_cores,
        service_cores=service_cores,
        nodes_for_disk=for_disk,
        nodes_for_cpu=for_cpu,
        nodes=max(max(for_disk, for_cpu) + supply.failures, supply.replicas),
        hosts=_machines(service_cores, supply.host_cores * supply.cpu_use) + supply.failures,
    )


def monthly_costs(demand: Demand, supply: Supply, prices: Prices) -> dict[str, float]:
    found = plan(demand, supply)
    node = supply.node_cores * prices.core + supply.node_tb * prices.disk_tb
    calls = (
        demand.object_writes * prices.million_writes + demand.object_reads * prices.million_reads
    )
    return {
        "Cassandra": found.nodes * node,
        "the service": found.hosts * supply.host_cores * prices.core,
        "the object store's space": found.blob_tb * prices.blob_tb,
        "its requests": calls / MILLION,
    }


def _machines(needed: float, each: float) -> int:
    return max(ceil(round(needed / each, 9)), 1)  # an exact fit must not round up

"""From measured bytes a message and CPU a request to nodes, disk and cost."""

from typing import Annotated, Any

import typer

from loadtest.harness.timing import table
from loadtest.scenarios.capacity import Demand, Supply, plan


def _measured(help: str) -> Any:
    return typer.Option(min=0, help=help, rich_help_panel="Measured")


def _assumed(help: str, least: float = 0, most: float | None = None) -> Any:
    return typer.Option(min=least, max=most, help=help)


def main(
    bytes_a_message: Annotated[float, _measured("On one replica, from loadtest.footprint.")],
    service_ms: Annotated[float, _measured("The service's CPU a request, from loadtest.day.")],
    store_ms: Annotated[float, _measured("Cassandra's CPU a request, from the same run.")],
    mailboxes: Annotated[int, _assumed("How many there are.", 1)] = 100_000,
    messages: Annotated[int, _assumed("In each.")] = 100_000,
    active: Annotated[float, _assumed("The share of them in use at the peak.", 0, 1)] = 1,
    rate: Annotated[float, _assumed("Requests a second of one that is in use.")] = 0.05,
    replicas: Annotated[int, _assumed("Copies of everything.", 1)] = 3,
    failures: Annotated[int, _assumed("Machines of each kind that may be lost.")] = 1,
    node_cores: Annotated[int, _assumed("Of a Cassandra node.", 1)] = 8,
    node_tb: Annotated[float, _assumed("Its disk.", 0.001)] = 4,
    host_cores: Annotated[int, _assumed("Of a host for the service.", 1)] = 8,
    disk_use: Annotated[float, _assumed("The most of a disk that may be full.", 0.01, 1)] = 0.6,
    cpu_use: Annotated[float, _assumed("The most CPU that may be busy.", 0.01, 1)] = 0.5,
    core_price: Annotated[float, _assumed("A month, with its memory.")] = 25,
    tb_price: Annotated[float, _assumed("A month.")] = 80,
) -> None:
    """Plans a deployment."""
    demand = Demand(
        messages=mailboxes * messages,
        requests=mailboxes * active * rate,
        bytes_a_message=bytes_a_message,
        service_ms=service_ms,
        store_ms=store_ms,
    )
    supply = Supply(
        replicas=replicas,
        node_cores=node_cores,
        node_tb=node_tb,
        host_cores=host_cores,
        disk_use=disk_use,
        cpu_use=cpu_use,
        failures=failures,
    )
    found = plan(demand, supply)
    cores = found.nodes * node_cores + found.hosts * host_cores
    cost = float(cores * core_price + found.nodes * node_tb * tb_price)
    table(
        f"{mailboxes:,} mailboxes of {messages:,} messages",
        ("figure", "value"),
        [
            ("requests a second at the peak", demand.requests),
            (f"stored in {replicas} replicas, TB", found.stored_tb),
            ("busy cores in Cassandra", found.store_cores),
            ("busy cores in the service", found.service_cores),
            ("nodes that the data needs", found.nodes_for_disk),
            ("nodes that the requests need", found.nodes_for_cpu),
            (f"Cassandra nodes, of which {failures} may fail", found.nodes),
            ("their disk, TB", float(found.nodes * node_tb)),
            (f"hosts for the service, of which {failures} may fail", found.hosts),
            ("cost a month", cost),
            ("cost a month for each mailbox", f"{cost / mailboxes:,.3f}"),
        ],
    )
    if failures > (spare := (replicas - 1) // 2):
        print(f"\nWith {replicas} replicas, losing over {spare} at once can cost a quorum.")


if __name__ == "__main__":
    typer.run(main)

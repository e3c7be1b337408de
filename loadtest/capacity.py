"""From measured bytes a message and CPU a request to nodes, disk and cost."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from loadtest.harness.timing import table
from loadtest.scenarios.capacity import Demand, Prices, Supply, monthly_costs, plan


def _measured(help: str) -> Any:
    return typer.Option(min=0, help=help, rich_help_panel="Measured")


def _assumed(help: str, least: float = 0, most: float | None = None) -> Any:
    return typer.Option(min=least, max=most, help=help)


def main(
    bytes_a_message: Annotated[float, _measured("On one replica, from loadtest.footprint.")],
    service_ms: Annotated[float, _measured("The service's CPU a request, from loadtest.day.")],
    store_ms: Annotated[float, _measured("Cassandra's CPU a request, from the same run.")],
    bytes_with_blobs: Annotated[
        float | None, _measured("On one replica, if there is an object store.")
    ] = None,
    blob_bytes: Annotated[float, _measured("A message, in the object store.")] = 0,
    objects: Annotated[float, _measured("A message, in the object store.")] = 0,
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
    blob_price: Annotated[float, _assumed("A TB-month in the object store.")] = 23,
    write_price: Annotated[float, _assumed("A million writes to it.")] = 5,
    read_price: Annotated[float, _assumed("A million reads from it.")] = 0.4,
    arrivals: Annotated[float, _assumed("New messages a month in each mailbox.")] = 3000,
    reads: Annotated[float, _assumed("How often each new message is fetched.")] = 5,
) -> None:
    """Plans a deployment, and with --bytes-with-blobs one with an object store beside it."""
    if len({bytes_with_blobs is None, not blob_bytes, not objects}) > 1:
        raise typer.BadParameter("Give --bytes-with-blobs, --blob-bytes and --objects together.")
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
    prices = Prices(
        core=core_price,
        disk_tb=tb_price,
        blob_tb=blob_price,
        million_writes=write_price,
        million_reads=read_price,
    )
    demands = {"without an object store": demand}
    if bytes_with_blobs is not None:
        new_objects = mailboxes * arrivals * objects
        demands["with one"] = replace(
            demand,
            bytes_a_message=bytes_with_blobs,
            blob_bytes_a_message=blob_bytes,
            object_writes=new_objects,
            object_reads=new_objects * reads,
        )
    columns = [_figures(each, supply, prices, mailboxes) for each in demands.values()]
    table(
        f"{mailboxes:,} mailboxes of {messages:,} messages",
        ("figure", *demands),
        [(name, *(column[name] for column in columns)) for name in columns[0]],
    )
    if failures > (spare := (replicas - 1) // 2):
        print(f"\nWith {replicas} replicas, losing over {spare} at once can cost a quorum.")


def _figures(demand: Demand, supply: Supply, prices: Prices, mailboxes: int) -> dict[str, object]:
    found, costs = plan(demand, supply), monthly_costs(demand, supply, prices)
    total = sum(costs.values())
    return {
        "requests a second at the peak": round(demand.requests),
        f"stored in {supply.replicas} replicas, TB": found.stored_tb,
        "stored in the object store, TB": found.blob_tb,
        "busy cores in Cassandra": found.store_cores,
        "busy cores in the service": found.service_cores,
        "nodes that the data needs": found.nodes_for_disk,
        "nodes that the requests need": found.nodes_for_cpu,
        f"Cassandra nodes, of which {supply.failures} may fail": found.nodes,
        "their disk, TB": float(found.nodes * supply.node_tb),
        f"hosts for the service, of which {supply.failures} may fail": found.hosts,
        **{f"cost of {name}": round(cost) for name, cost in costs.items()},
        "cost a month": round(total),
        "cost a month for each mailbox": f"{total / mailboxes:,.3f}",
    }


if __name__ == "__main__":
    typer.run(main)

from dataclasses import replace

import typer
from typer.testing import CliRunner

from loadtest.capacity import main
from loadtest.scenarios.capacity import Demand, Supply, plan

DEMAND = Demand(messages=10**9, requests=1000, bytes_a_message=4000, service_ms=2, store_ms=1)
SUPPLY = Supply(
    replicas=3, node_cores=8, node_tb=2, host_cores=4, disk_use=0.6, cpu_use=0.5, failures=1
)


def command(*arguments):
    app = typer.Typer()
    app.command()(main)
    measured = ["--bytes-a-message", "4000", "--service-ms", "2", "--store-ms", "1"]
    return CliRunner().invoke(app, [*measured, *arguments])


def test_much_mail_makes_the_disk_decide():
    found = plan(DEMAND, SUPPLY)

    assert found.stored_tb == 12
    assert (found.nodes_for_disk, found.nodes_for_cpu, found.nodes) == (10, 1, 11)


def test_many_requests_make_the_cpu_decide():
    found = plan(replace(DEMAND, requests=21_000), SUPPLY)

    assert (found.nodes_for_cpu, found.nodes, found.hosts) == (16, 17, 22)


def test_the_smallest_deployment_has_a_node_for_each_replica():
    found = plan(replace(DEMAND, messages=0, requests=0), replace(SUPPLY, failures=0))

    assert (found.nodes, found.hosts) == (3, 1)


def test_the_cost_is_that_of_all_cores_and_disks():
    result = command("--mailboxes", "1000", "--core-price", "10", "--tb-price", "100")

    # Three nodes of 8 cores and 4 TB, and two hosts of 8 cores.
    assert "| cost a month | 1,600 |" in result.stdout
    assert "| cost a month for each mailbox | 1.600 |" in result.stdout


def test_a_margin_that_the_replicas_cannot_give_is_pointed_out():
    assert "quorum" in command("--failures", "2").stdout
    assert "quorum" not in command("--failures", "2", "--replicas", "5").stdout


def test_a_disk_that_may_not_be_used_is_refused():
    assert command("--disk-use", "0").exit_code == 2


def test_an_object_store_is_charged_for_its_space_and_its_requests():
    measured = ["--bytes-with-blobs", "1000", "--blob-bytes", "50000", "--objects", "0.5"]
    lines = command(*measured, "--arrivals", "2000", "--reads", "10").stdout.splitlines()

    # 500 TB at 23; 100 million writes at 5 a million, and ten times as many reads at 0.4.
    assert "| cost of the object store's space | 0 | 11,500 |" in lines
    assert "| cost of its requests | 0 | 900 |" in lines
    assert "| Cassandra nodes, of which 1 may fail | 51 | 14 |" in lines
    assert "| cost a month | 27,320 | 20,480 |" in lines


def test_an_object_store_is_not_priced_from_half_of_its_figures():
    assert command("--bytes-with-blobs", "1000").exit_code == 2
    assert command("--blob-bytes", "50000", "--objects", "0.5").exit_code == 2

"""Each file of deploy/, judged by its own tool."""

import re
import shutil
import stat
import subprocess
import sys
from ipaddress import ip_network

import pytest
import yaml
from prometheus_client import REGISTRY

from mailstore import metrics
from mailstore.smtp.server import parse_listener
from tests.deploy.conftest import DOMAIN, HOST, ROOT, copy_of_deploy, set_up
from tests.support.programs import need

pytestmark = pytest.mark.slow

ALERTS = ROOT / "deploy/prometheus/alerts.yml"


def tool(package, program, *arguments, **options):
    command = [need(program, f"apt-get install {package}"), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def accepted(done):
    assert done.returncode == 0, done.stdout + done.stderr


def test_compose_takes_the_file_only_after_the_setup(deploy, tmp_path):
    accepted(tool("docker-compose", "docker-compose", "config", cwd=deploy))
    bare = tool("docker-compose", "docker-compose", "config", cwd=copy_of_deploy(tmp_path))
    assert "run setup.sh" in bare.stderr


def test_each_setup_has_secrets_of_its_own_and_keeps_them(deploy, tmp_path):
    other = copy_of_deploy(tmp_path)
    records = set_up(other, DOMAIN, HOST).stdout
    settings = (other / ".env").read_text()
    passwords = re.findall(r"PASSWORD=(.+)", settings + (deploy / ".env").read_text())
    assert len(set(passwords)) == 6
    assert [stat.S_IMODE((other / name).stat().st_mode) for name in (".env", "secrets")] == [
        0o600,
        0o700,
    ]
    assert set_up(other, DOMAIN, HOST).stdout == records
    assert (other / ".env").read_text() == settings


def test_setup_adds_the_nodes_key_to_a_deployment_that_lacks_it(deploy, tmp_path):
    older = shutil.copytree(deploy, tmp_path / "deploy")
    for file in older.glob("secrets/internode.*"):
        file.unlink()
    accepted(set_up(older, DOMAIN, HOST))
    secrets = yaml.safe_load((older / "compose.yaml").read_text())["secrets"]
    changed = {
        name
        for name, secret in secrets.items()
        if (older / secret["file"]).read_bytes() != (deploy / secret["file"]).read_bytes()
    }
    assert changed == {"internode.crt", "internode.pem"}


def test_nodes_demand_each_others_key_and_stop_on_a_failed_disk():
    settings = yaml.safe_load((ROOT / "deploy/cassandra/cassandra.yaml").read_text())
    demands = {"internode_encryption": "all", "optional": False, "require_client_auth": True}
    assert demands.items() <= settings["server_encryption_options"].items()
    assert settings["disk_failure_policy"] == "stop"


def test_only_postfix_may_deliver_or_have_mail_signed():
    services = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
    *_, clients = parse_listener(services["mailstore"]["environment"]["MAILSTORE_LMTP"])
    assert clients == [ip_network(services["postfix"]["networks"]["front"]["ipv4_address"])]
    assert 'bind_socket = "/' in (ROOT / "deploy/rspamd/override.d/worker-proxy.inc").read_text()


@pytest.mark.parametrize("names", [(), (DOMAIN,), ("a b.com", HOST), (DOMAIN, "x.com\nA=1")])
def test_setup_refuses_what_is_no_domain(tmp_path, names):
    done = set_up(directory := copy_of_deploy(tmp_path), *names)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert not (directory / "secrets").exists()


def test_the_image_does_not_run_as_root():
    last_stage = (ROOT / "deploy/Dockerfile").read_text().rpartition("\nFROM ")[2]
    assert int(re.findall(r"(?m)^USER (\d+)", last_stage)[-1]) > 0


def test_systemd_takes_the_unit(tmp_path):
    unit = (ROOT / "deploy/mailstore.service").read_text().replace("/opt/mailstore", sys.prefix)
    (file := tmp_path / "mailstore.service").write_text(unit)
    accepted(tool("systemd", "systemd-analyze", "verify", "--recursive-errors=no", file))


def test_alerts_fire_when_they_should():
    accepted(tool("prometheus", "promtool", "check", "rules", ALERTS))
    accepted(tool("prometheus", "promtool", "test", "rules", ROOT / "tests/deploy/alerts.yml"))


def test_alerts_name_real_metrics():
    endings = {"counter": ["_total"], "histogram": ["_bucket", "_count"], "gauge": [""]}
    real = {m.name + end for m in REGISTRY.collect() for end in endings.get(m.type, [])}
    named = set(re.findall(r"mailstore_\w+", ALERTS.read_text()))
    assert {metrics.TASK_BACKLOG.describe()[0].name} <= named <= real


def test_each_alert_is_tested_and_in_the_manual():
    [group] = yaml.safe_load(ALERTS.read_text())["groups"]
    for file in ("docs/operations.md", "tests/deploy/alerts.yml"):
        found = set(re.findall(r"\bMailstore[A-Z]\w+", (ROOT / file).read_text()))
        assert found == {rule["alert"] for rule in group["rules"]}

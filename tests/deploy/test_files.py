"""Each file of deploy/, judged by its own tool."""

import os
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
from mailstore.connections.certificates import Certificate
from mailstore.server.mail_apps import endpoints
from mailstore.server.settings import Settings
from mailstore.service.admin.dns_records import records_for
from mailstore.smtp.server import parse_listener
from tests.deploy.conftest import DOMAIN, HOST, ROOT, copy_of_deploy, set_up
from tests.deploy.containers import Containers, wait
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


def test_the_rehearsal_reads_an_unset_variable_as_compose_does(deploy):
    service = Containers(deploy).compose["services"]["mailstore"]
    assert service["environment"]["MAILSTORE_BLOBS"] == ""


def test_each_setup_has_secrets_of_its_own_and_keeps_them(deploy, tmp_path):
    other = copy_of_deploy(tmp_path)
    records = set_up(other, DOMAIN, HOST).stdout
    settings = (other / ".env").read_text()
    passwords = re.findall(r"PASSWORD=(.+)", settings + (deploy / ".env").read_text())
    assert len(set(passwords)) == 8
    assert [stat.S_IMODE((other / name).stat().st_mode) for name in (".env", "secrets")] == [
        0o600,
        0o700,
    ]
    assert set_up(other, DOMAIN, HOST).stdout == records
    assert (other / ".env").read_text() == settings


def test_setup_adds_the_keys_that_an_older_deployment_lacks(deploy, tmp_path):
    older = shutil.copytree(deploy, tmp_path / "deploy")
    for file in (*older.glob("secrets/internode.*"), older / "secrets/mail-apps.pem"):
        file.unlink()
    accepted(set_up(older, DOMAIN, HOST))
    secrets = yaml.safe_load((older / "compose.yaml").read_text())["secrets"]
    changed = {
        name
        for name, secret in secrets.items()
        if (older / secret["file"]).read_bytes() != (deploy / secret["file"]).read_bytes()
    }
    assert changed == {"internode.crt", "internode.pem", "mail-apps.pem"}


def test_an_older_deployment_keeps_the_dkim_key_that_dns_has(deploy, tmp_path):
    older = shutil.copytree(deploy, tmp_path / "deploy")
    (older / f"secrets/dkim/{DOMAIN}.key").rename(older / "secrets/dkim.key")
    (older / "secrets/dkim").rmdir()
    assert set_up(older, DOMAIN, HOST).stdout == set_up(deploy, DOMAIN, HOST).stdout


async def test_setup_prints_what_mailstore_would_from_the_keys_that_rspamd_reads(deploy):
    services = yaml.safe_load((deploy / "compose.yaml").read_text())["services"]
    given = services["mailstore"]["environment"]
    mount = f"./secrets/dkim:{given['MAILSTORE_DKIM_KEYS']}"
    assert mount in services["mailstore"]["volumes"]
    assert f"{mount}:ro" in services["rspamd"]["volumes"]
    signing = (deploy / "rspamd/override.d/dkim_signing.conf").read_text()
    assert f'path = "{given["MAILSTORE_DKIM_KEYS"]}/$domain.key";' in signing
    ports = given["MAILSTORE_PUBLIC_PORTS"]
    told = endpoints(Settings(store="", public_host=HOST, public_ports=ports))
    records = await records_for(DOMAIN, HOST, told, str(deploy / "secrets/dkim"))
    assert set_up(deploy, DOMAIN, HOST).stdout.splitlines() == list(map(str, records))


def test_nodes_demand_each_others_key_and_stop_on_a_failed_disk():
    settings = yaml.safe_load((ROOT / "deploy/cassandra/cassandra.yaml").read_text())
    demands = {"internode_encryption": "all", "optional": False, "require_client_auth": True}
    assert demands.items() <= settings["server_encryption_options"].items()
    assert settings["disk_failure_policy"] == "stop"


def test_only_postfix_may_deliver_or_have_mail_signed():
    services = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
    for option in ("MAILSTORE_LMTP", "MAILSTORE_SOCKETMAP"):
        *_, clients = parse_listener(services["mailstore"]["environment"][option])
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


def test_mail_apps_are_told_the_ports_that_are_published_and_in_dns(deploy):
    service = yaml.safe_load((deploy / "compose.yaml").read_text())["services"]["mailstore"]
    given = {k.removeprefix("MAILSTORE_").lower(): v for k, v in service["environment"].items()}
    records = set_up(deploy, DOMAIN, HOST).stdout
    for pair in given["public_ports"].split(","):
        name, port = pair.split("=")
        inside = given[name].rpartition(":")[2]
        assert any(published.endswith(f"}}:{port}:{inside}") for published in service["ports"])
        assert f"_{name.removeprefix('manage')}._tcp.{DOMAIN}. SRV 0 1 {port} {HOST}." in records
    told = endpoints(Settings(store="", public_host=HOST, public_ports=given["public_ports"]))
    assert {(e.port, e.security) for e in told} == {
        (993, "tls"),
        (465, "tls"),
        (587, "starttls"),
        (4190, "starttls"),
    }


def test_mailstore_gets_a_stand_in_and_then_each_certificate_that_caddy_has(deploy, tmp_path):
    stand_in, target = deploy / "secrets/mail-apps.pem", tmp_path / "host.pem"
    command = [deploy / "share-certificate.sh", tmp_path, HOST, target, str(os.getuid()), stand_in]
    with subprocess.Popen(command, env=os.environ | {"PAUSE": "0.05"}) as sharing:
        try:
            wait(target.exists)
            Certificate(str(target), str(target))
            for authority in ("one", "another"):
                (directory := tmp_path / "certificates" / authority / HOST).mkdir(parents=True)
                (directory / f"{HOST}.key").write_text("key ")
                (directory / f"{HOST}.crt").write_text(authority)
                wait(lambda expected=f"key {authority}": target.read_text() == expected)
        finally:
            sharing.terminate()
    assert (sharing.returncode, stat.S_IMODE(target.stat().st_mode)) == (0, 0o600)


@pytest.mark.parametrize("name", ["mailstore.service", "mailstore-certificate.service"])
def test_systemd_takes_the_unit(tmp_path, name):
    unit = (ROOT / "deploy" / name).read_text().replace("/opt/mailstore", sys.prefix)
    (file := tmp_path / name).write_text(unit)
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

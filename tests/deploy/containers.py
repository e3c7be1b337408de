"""Runs compose.yaml without a container engine.

Each service gets namespaces of its own, with the addresses, mounts, secrets, environment and
command that the file gives it. The programs are this host's in place of the images', and all start
as root. One more namespace holds the bridges and plays the internet; nothing leads out of it.
"""

import ctypes
import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from ipaddress import ip_network
from pathlib import Path

import psutil
import yaml

from mailstore.cluster import configuration, jars, java
from mailstore.cluster.layout import ClusterLayout, Node
from tests.deploy.conftest import ROOT
from tests.support.programs import need
from tests.support.servers import PATIENCE

# What a service writes to /etc or /var is its own, and ends with it.
_PRIVATE_FILES = """
mount -t tmpfs -o mode=755 tmpfs /run
for top in etc var; do
    mkdir /run/.$top /run/.$top-work
    mount -t overlay -o lowerdir=/$top,upperdir=/run/.$top,workdir=/run/.$top-work overlay /$top
done
rm -f /etc/resolv.conf
echo "nameserver $NAME_SERVER" >/etc/resolv.conf
echo "127.0.0.1 localhost $(uname -n)" >/etc/hosts
bind() {
    if [ -d "$1" ]; then mkdir -p "$2"; else mkdir -p "${2%/*}" && touch "$2"; fi
    mount --bind "$1" "$2"
}
volume() {
    [ -d "$1" ] || { mkdir -p "$2" && cp -a "$2" "$1"; }
    bind "$1" "$2"
}
"""


def wait(condition):
    deadline = time.monotonic() + 2 * PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} never held"
        time.sleep(0.25)
    return value


def ip(namespace, line):
    subprocess.run(
        [need("ip", "apt-get install iproute2"), "-n", namespace, *line.split()], check=True
    )


class Containers:
    def __init__(self, directory):
        self.directory = directory
        lines = (directory / ".env").read_text().splitlines()
        self.variables = dict(line.split("=", 1) for line in lines if line[0] != "#")
        text = (directory / "compose.yaml").read_text()
        # As Compose does, this parses first, so that an empty variable gives empty text, not null.
        parsed = json.dumps(yaml.safe_load(text))
        self.compose = json.loads(re.sub(r"\$\{(\w+):[-?](.*?)}", self._variable, parsed))
        self.subnets = {
            name: ip_network(network["ipam"]["config"][0]["subnet"])
            for name, network in self.compose["networks"].items()
        }
        self.internet = f"mailstore-{secrets.token_hex(4)}"
        self.name_server = self.subnets["front"][1]
        self._namespaces, self._running = [], {}

    def _variable(self, match):
        return json.dumps(self.variables.get(match[1], match[2]))[1:-1]

    def address(self, service, network="front"):
        return self.compose["services"][service]["networks"][network]["ipv4_address"]

    def wire(self):
        self._add_namespace(self.internet)
        for name, subnet in self.subnets.items():
            ip(self.internet, f"link add {name} up type bridge")
            ip(self.internet, f"address add {subnet[1]}/24 dev {name}")
        for number, (name, service) in enumerate(self.compose["services"].items()):
            self._add_namespace(own := f"{self.internet}-{name}")
            for index, (network, options) in enumerate(service.get("networks", {}).items()):
                subnet, device = self.subnets[network], f"eth{index}"
                ip(own, f"link add {device} up type veth peer {name}{index} netns {self.internet}")
                ip(self.internet, f"link set {name}{index} master {network} up")
                address = options.get("ipv4_address", subnet[128 + number])
                ip(own, f"address add {address}/24 dev {device}")
                if not self.compose["networks"][network].get("internal"):
                    ip(own, f"route add default via {subnet[1]}")

    def _add_namespace(self, name):
        subprocess.run([need("ip", "apt-get install iproute2"), "netns", "add", name], check=True)
        self._namespaces.append(name)
        ip(name, "link set lo up")

    @contextmanager
    def on_the_internet(self):
        """The sockets, threads and processes that this thread makes meanwhile are there."""
        libc = ctypes.CDLL(None)
        with (
            Path("/proc/thread-self/ns/net").open() as home,
            Path("/run/netns", self.internet).open() as away,
        ):
            assert libc.setns(away.fileno(), 0) == 0
            try:
                yield
            finally:
                assert libc.setns(home.fileno(), 0) == 0

    def start(self, name, **environment):
        with (self.directory / f"{name}.log").open("ab") as log:
            self._running[name] = self._spawn(name, [], environment, stdout=log, stderr=log)

    def run(self, name, *command, input="", **environment):
        """As `docker compose run`."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with self._spawn(name, command, environment, text=True, **pipes) as process:
            try:
                output = process.communicate(input, 2 * PATIENCE)
            finally:
                process.kill()
        return subprocess.CompletedProcess(command, process.returncode, *output)

    def is_healthy(self, name):
        assert self._running[name].poll() is None, self.log(name)
        kind, *test = self.compose["services"][name]["healthcheck"]["test"]
        command = [*self._enter(name), *(["sh", "-c"] if kind == "CMD-SHELL" else []), *test]
        return subprocess.run(command, env=_environment(), capture_output=True).returncode == 0

    def stop(self, name, signal):
        """Gives the exit status."""
        process = self._running.pop(name)
        if process.poll() is None:
            for first in psutil.Process(process.pid).children():
                first.send_signal(signal)
        return process.wait(PATIENCE)

    def log(self, name):
        return (self.directory / f"{name}.log").read_text(errors="replace")

    def remove(self):
        for process in self._running.values():
            process.kill()
            process.wait()
        for namespace in self._namespaces:
            subprocess.run([need("ip", ""), "netns", "delete", namespace], check=True)

    def _enter(self, name):
        return [need("ip", ""), "netns", "exec", f"{self.internet}-{name}"]

    def _spawn(self, name, command, overrides, **streams):
        service = self.compose["services"][name]
        entrypoint, default, environment = self._image(service)
        program = service.get("entrypoint", entrypoint)
        program = [*program, *(command or service.get("command", default))]
        if program[0] == "valkey-server" and not shutil.which(program[0]):
            program[0] = need("redis-server", "apt-get install redis-server")
        environment |= {key: str(value) for key, value in service.get("environment", {}).items()}
        script = "\n".join([_PRIVATE_FILES, *self._mounts(service), 'cd /run && exec "$@"'])
        apart = ("unshare", "--mount", "--pid", "--mount-proc", "--kill-child")
        return subprocess.Popen(
            [*self._enter(name), *apart, "sh", "-ec", script, "sh", *program],
            env=_environment(NAME_SERVER=str(self.name_server), **environment | overrides),
            **streams,
        )

    def _mounts(self, service):
        for name in service.get("secrets", []):
            source = self.directory / self.compose["secrets"][name]["file"]
            yield shlex.join(["bind", str(source), f"/run/secrets/{name}"])
        for volume in service.get("volumes", []):
            source, target, *_ = volume.split(":")
            if source in self.compose["volumes"]:
                yield shlex.join(["volume", str(self.directory / f"{source}.volume"), target])
            else:
                yield shlex.join(["bind", str(self.directory / source), target])

    def _image(self, service):
        """Its entry point, its command, and the environment that those need."""
        if build := service.get("build"):
            file = Path(build, "Dockerfile") if isinstance(build, str) else "Dockerfile"
            text = (self.directory / file).read_text()
            said = dict(re.findall(r"(?m)^(ENTRYPOINT|CMD) (.*)", text))
            command = [] if "entrypoint" in service else json.loads(said["CMD"])
            return json.loads(said.get("ENTRYPOINT", "[]")), command, {}
        if service["image"].startswith("cassandra:"):
            return [], _cassandra(self.directory, service), {"CLASSPATH": _class_path()}
        return [], [], {}


def _environment(**settings):
    path = f"{Path(sys.executable).parent}:/usr/sbin:{os.environ['PATH']}"
    return {"PATH": path, "HOME": "/run", "LANG": "C.UTF-8", "PYTHONPATH": str(ROOT), **settings}


def _class_path():
    return java.environment(jars.class_path())["CLASSPATH"]


def _cassandra(directory, service):
    """The command of a `--testing` node, with the service's own settings file."""
    layout = ClusterLayout(
        name="", size=1, seeds=1, port=0, internode_port=0, heap=None, testing=True
    )
    node = Node(directory, 1)
    configuration.write(layout, node)  # for the image's dc1 and rack1
    *flags, main = configuration.arguments(layout, node, jars.class_path(), 7199)
    to_the_console = f"-Dlogback.configurationFile={Path(__file__).with_name('logback.xml')}"
    own = service["environment"]["JVM_EXTRA_OPTS"].split()
    return [str(java.for_nodes()), *flags, to_the_console, *own, main]

"""What a deployment finds outside: DNS with the records that setup.sh prints, and a mail server."""

import shlex
import subprocess
from contextlib import contextmanager

from aiosmtpd.controller import Controller

from tests.deploy.conftest import HOST
from tests.deploy.containers import ip
from tests.support.post import Relay
from tests.support.programs import need

FAR_DOMAIN = "example.org"
FAR_SERVER, STRANGER, VISITOR = "198.51.100.25", "198.51.100.66", "198.51.100.7"
OWN_ADDRESS = "198.51.100.2"  # the deployment's public one


def _dns_options(zone):
    for line in zone.splitlines():
        name, kind, *values = (word.removesuffix(".") for word in shlex.split(line))
        if kind == "MX":
            yield f"--mx-host={name},{values[1]},{values[0]}"
        elif kind == "CNAME":
            yield f"--cname={name},{values[0]}"
        elif kind == "SRV":
            yield f"--srv-host={name},{values[3]},{values[2]},{values[0]},{values[1]}"
        else:
            yield f"--txt-record={name},{','.join(values)}"


@contextmanager
def running_internet(containers, zone):
    """Gives the mail server of FAR_DOMAIN."""
    for address in (FAR_SERVER, STRANGER, VISITOR, OWN_ADDRESS):
        ip(containers.internet, f"address add {address}/32 dev front")
    dns = [
        need("dnsmasq", "apt-get install dnsmasq-base"),
        *("--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--local=/#/"),
        f"--host-record={HOST},{OWN_ADDRESS}",
        f"--host-record=mx.{FAR_DOMAIN},{FAR_SERVER}",
        *_dns_options(
            f'{zone}{FAR_DOMAIN} MX 10 mx.{FAR_DOMAIN}\n{FAR_DOMAIN} TXT "v=spf1 mx -all"'
        ),
    ]
    with containers.on_the_internet():
        far = Relay(port=25)
        controller = Controller(
            far, FAR_SERVER, far.port, server_hostname=f"mx.{FAR_DOMAIN}", ready_timeout=60
        )
        controller.start()
        name_server = subprocess.Popen(dns, stderr=subprocess.DEVNULL)
    try:
        yield far
    finally:
        name_server.kill()
        name_server.wait()
        controller.stop()

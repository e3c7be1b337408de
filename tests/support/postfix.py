"""A real Postfix on loopback, configured with the lines in the docs or in deploy/."""

import asyncio
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.post import until
from tests.support.programs import need
from tests.support.servers import free_port

ROOT = Path(__file__).parents[2]
STRANGER = "127.0.0.9"  # an address that is not in mynetworks

# What keeps this instance apart from the host's own, and off the network.
SANDBOX = """
compatibility_level = 3.6
queue_directory = {base}/queue
data_directory = {base}/data
maillog_file = {base}/mail.log
maillog_file_prefixes = {base}
myhostname = mx.test
mydomain = example.com
mydestination =
alias_maps =
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
lmtp_dns_support_level = disabled
relayhost = [127.0.0.1]:{onward}
mynetworks = 127.0.0.1/32
smtpd_milters =
smtpd_tls_security_level = none
smtp_tls_security_level = none
"""

SERVICES = """
127.0.0.1:{port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
verify unix - - n - 1 verify
flush unix n - n 1000? 0 flush
proxymap unix - - n - - proxymap
smtp unix - - n - - smtp
lmtp unix - - n - - lmtp
error unix - - n - - error
retry unix - - n - - error
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""


@dataclass
class Postfix:
    base: Path
    port: int

    @property
    def log(self):
        return (self.base / "mail.log").read_text(errors="replace")

    async def run(self, program, *arguments):
        command = [need(program, "apt-get install postfix"), "-c", self.base / "etc", *arguments]
        done = await asyncio.to_thread(subprocess.run, command, capture_output=True)
        assert done.returncode == 0, (done.stderr, self.log)


def documented():
    return re.search(r"(?s)```ini\n(.*?)```", (ROOT / "docs/mail-server.md").read_text())[1]


def deployed():
    return (ROOT / "deploy/postfix/main.cf").read_text().replace("172.30.0.20", "127.0.0.1")


def configure(base, settings, port, lmtp_port, socketmap_port, onward_port):
    base.chmod(0o755)
    for name in ("etc", "queue", "data"):
        (base / name).mkdir()
    shutil.chown(base / "data", "postfix")
    (base / "mail.log").touch()
    (base / "etc/master.cf").write_text(SERVICES.format(port=port))
    ports = {"2424": lmtp_port, "2425": socketmap_port}
    settings = re.sub("|".join(ports), lambda port: str(ports[port[0]]), settings)
    (base / "etc/main.cf").write_text(settings + SANDBOX.format(base=base, onward=onward_port))
    for file in (base / "etc").iterdir():
        os.utime(file, (0, 0))  # Postfix waits for a file that was changed just now


@asynccontextmanager
async def running_postfix(*, lmtp_port, socketmap_port, onward_port, settings=documented):
    """It takes mail for mailstore's domains, and passes all other mail to `onward_port`."""
    need("postfix", "apt-get install postfix")
    if os.geteuid():
        pytest.skip("only root can start Postfix")
    # Not under pytest's own directory, which Postfix's user may not enter.
    with tempfile.TemporaryDirectory(prefix="postfix-", dir="/tmp") as base:
        postfix = Postfix(Path(base), free_port())
        configure(postfix.base, settings(), postfix.port, lmtp_port, socketmap_port, onward_port)
        await postfix.run("postfix", "start")
        try:
            await until(lambda: "daemon started" in postfix.log)
            yield postfix
        finally:
            await postfix.run("postfix", "stop")

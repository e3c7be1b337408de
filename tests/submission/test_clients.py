import asyncio
import subprocess

import pytest

from tests.submission.apps import GRACE
from tests.support.api import letter
from tests.support.post import until
from tests.support.programs import APT, need
from tests.support.stores import embedded_only

pytestmark = [pytest.mark.slow, embedded_only]


@pytest.mark.parametrize(("mechanism", "starttls"), [("plain", True), ("login", False)])
async def test_msmtp_sends_over_tls(me, ports, pair, relay, tmp_path, mechanism, starttls):
    pair.authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    address = me.account.address
    command = [
        need("msmtp", APT + "msmtp"),
        *("--host=127.0.0.1", f"--port={ports.submission if starttls else ports.submissions}"),
        *("--tls", f"--tls-starttls={'on' if starttls else 'off'}"),
        f"--tls-trust-file={tmp_path / 'ca.pem'}",
        *(f"--auth={mechanism}", f"--user={address}", f"--passwordeval=echo {me.token}"),
        *(f"--from={address}", "--read-recipients"),
    ]
    raw = letter(sender=address, to=GRACE, Bcc="bo@x.test", body=".Grüße").replace(b"\r", b"")
    await asyncio.to_thread(subprocess.run, command, input=raw, check=True)
    await until(lambda: relay.received)
    assert relay.recipients == ["bo@x.test", GRACE]
    assert relay.received[0].content.endswith("\r\n\r\n.Grüße\r\n".encode())


async def test_swaks_pipelines_after_starttls(me, ports, relay):
    address = me.account.address
    command = [need("swaks", APT + "swaks"), "-s", f"127.0.0.1:{ports.submission}", "-tls"]
    command += ["--pipeline", "-a", "PLAIN", "-au", address, "-ap", me.token, "--silent", "2"]
    command += ["-f", address, "-t", GRACE, "--helo", "app.test"]
    await asyncio.to_thread(subprocess.run, command, check=True)
    await until(lambda: relay.received)
    assert relay.recipients == [GRACE]

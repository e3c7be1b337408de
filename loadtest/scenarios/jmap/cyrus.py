"""Debian's Cyrus on loopback, run from unpacked packages. Its mail is kept between runs."""

import base64
import os
import pwd
import secrets
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from loadtest.harness import rig
from loadtest.harness.imap import Imap
from loadtest.harness.timing import Client
from mailstore.demo.generator import generate

USER = "reader"
_ADMIN = "admin"
_REALM = "loadtest"
_DIRECTORIES = ("conf", "conf/db", "conf/socket", "conf/proc", "conf/lock", "spool", "search")

# Tuned in Cyrus's favour: its processes wait ready, and they keep the results of queries.
_SETTINGS = """\
configdirectory: {data}/conf
defaultpartition: default
partition-default: {data}/spool
sievedir: {data}/sieve
cyrus_user: {user}
admins: {admin}
servername: {realm}
allowplaintext: yes
sendmail: /bin/false
sasl_pwcheck_method: auxprop
sasl_auxprop_plugin: sasldb
sasl_sasldb_path: {data}/sasldb
sasl_mech_list: PLAIN LOGIN
httpmodules: jmap
jmap_querycache_max_age: 10m
statuscache: 1
conversations: 1
conversations_db: twoskip
conversations_counted_flags: \\Draft \\Flagged
search_engine: xapian
defaultsearchtier: t1
t1searchpartition-default: {data}/search
"""

_SERVICES = """\
START {{
  recover cmd="{programs}/ctl_cyrusdb -C {settings} -r"
}}
SERVICES {{
  imap cmd="{programs}/imapd -C {settings}" listen="127.0.0.1:{imap}" proto="tcp4" prefork=1
  http cmd="{programs}/httpd -C {settings}" listen="127.0.0.1:{http}" proto="tcp4" prefork=1
}}
"""


@dataclass(frozen=True)
class Cyrus:
    imap_port: int
    http_port: int
    password: str

    def imap(self, user: str) -> Imap:
        return Imap(self.imap_port, user, self.password)

    def client(self) -> Client:
        credentials = base64.b64encode(f"{USER}:{self.password}".encode()).decode()
        return Client(self.http_port, credentials, scheme="Basic")


def programs(root: Path) -> Path:
    found = root / "usr/lib/cyrus/bin"
    if not all((found / name).exists() for name in ("master", "imapd", "httpd")):
        raise SystemExit(f"Unpack cyrus-common, cyrus-imapd and cyrus-caldav into {root}.")
    return found


@contextmanager
def running(root: Path, messages: int) -> Iterator[Cyrus]:
    """With the mail of `rig.mbox(messages)` in the inbox of `USER`."""
    is_root = os.getuid() == 0
    user = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.getuid())
    home = _home(messages, user)
    data, settings, services = home / "data", home / "imapd.conf", home / "cyrus.conf"
    cyrus = Cyrus(rig.free_port(), rig.free_port(), secrets.token_hex(16))
    settings.write_text(_SETTINGS.format(data=data, user=user.pw_name, admin=_ADMIN, realm=_REALM))
    ports = {"imap": cyrus.imap_port, "http": cyrus.http_port}
    services.write_text(_SERVICES.format(programs=programs(root), settings=settings, **ports))
    libraries = os.pathsep.join(map(str, root.glob("usr/lib/*-linux-gnu*")))
    how: dict[str, Any] = {"env": {"LD_LIBRARY_PATH": libraries}, "cwd": data}
    if is_root:
        how |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    for name in (_ADMIN, USER):
        command = [_saslpasswd(), "-p", "-c", "-f", f"{data}/sasldb", "-u", _REALM, name]
        subprocess.run(command, input=cyrus.password, text=True, check=True, **how)
    files = ("-C", settings, "-M", services, "-p", data / "master.pid")
    with subprocess.Popen([programs(root) / "master", *files], **how) as process:
        try:
            while not _is_ready(cyrus):
                if process.poll() is not None:
                    raise SystemExit("Cyrus ended before it was ready. Is a library missing?")
                time.sleep(0.1)
            _fill(cyrus, messages)
            yield cyrus
        finally:
            process.terminate()


def _home(messages: int, user: pwd.struct_passwd) -> Path:
    """Not in the checkout, which that user may not reach, and short enough for a socket's path."""
    home = Path(f"/var/tmp/loadtest-cyrus-{messages}")
    if not home.exists():
        home.mkdir(0o711)
        for path in (home / "data" / name for name in ("", *_DIRECTORIES)):
            path.mkdir(0o700)
            os.chown(path, user.pw_uid, user.pw_gid)
    if home.lstat().st_uid != os.getuid():
        raise SystemExit(f"{home} belongs to another user.")
    return home


def _saslpasswd() -> str:
    found = shutil.which("saslpasswd2", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if found is None:
        raise SystemExit("saslpasswd2 is missing: apt-get install sasl2-bin libsasl2-modules")
    return found


def _is_ready(cyrus: Cyrus) -> bool:
    with suppress(ConnectionRefusedError), cyrus.imap(_ADMIN):
        return True
    return False


def _fill(cyrus: Cyrus, messages: int) -> None:
    """Goes on where an earlier run stopped."""
    with cyrus.imap(_ADMIN) as imap:
        if b"* LIST" not in imap.ask(f'LIST "" user/{USER}'.encode()):
            imap.ask(f"CREATE user/{USER}".encode())
    with cyrus.imap(USER) as imap:
        status = imap.ask(b"STATUS INBOX (MESSAGES)")
        present = int(status.partition(b"(MESSAGES ")[2].partition(b")")[0])
        if present < messages:
            rest = islice(generate(messages, text_bytes=rig.FIVE_KB), present, None)
            while batch := list(islice(rest, 500)):
                imap.append(batch)

"""Debian's Dovecot on loopback, with a configuration and a directory of its own."""

import grp
import os
import pwd
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from loadtest.harness import rig
from loadtest.harness.imap import Imap

# Tuned in Dovecot's favour: processes are reused, and all that a list shows is in its cache.
_CONFIGURATION = """\
base_dir = {home}/run
state_dir = {home}/state
log_path = {home}/log
protocols = imap lmtp
listen = 127.0.0.1
ssl = no
disable_plaintext_auth = no
auth_cache_size = 10M
first_valid_uid = 100
default_vsz_limit = 4G
mail_max_userip_connections = 100
mail_location = mdbox:~/mdbox
mailbox_list_index_include_inbox = yes
mail_always_cache_fields = flags date.sent date.received size.virtual imap.envelope \\
  hdr.date hdr.from hdr.subject hdr.message-id hdr.references hdr.in-reply-to
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user.pw_uid} gid={user.pw_gid} home={home}/mail/%n
}}
service imap-login {{
  service_count = 0
  process_min_avail = 2
  inet_listener imap {{
    port = {imap}
  }}
  inet_listener imaps {{
    port = 0
  }}
}}
service imap {{
  service_count = 1000
  process_limit = 200
  process_min_avail = 2
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp}
  }}
}}
"""

_WITH_TLS = """\
ssl = yes
ssl_cert = <{certificate}
ssl_key = <{certificate}
service imap-login {{
  inet_listener imaps {{
    port = {imaps}
  }}
}}
"""

_WITHOUT_ROOT = """\
default_internal_user = {user}
default_login_user = {user}
default_internal_group = {group}
service imap-login {{
  chroot =
}}
service anvil {{
  chroot =
}}
"""


@dataclass(frozen=True)
class Dovecot:
    configuration: Path
    imap_port: int
    imaps_port: int  # which listens only if there is a certificate
    lmtp_port: int
    password: str

    def imap(self, user: str) -> Imap:
        return Imap(self.imap_port, user, self.password)


def program() -> str:
    found = shutil.which("dovecot", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if found is None:
        raise SystemExit("Dovecot 2.3 is missing: apt-get install dovecot-imapd dovecot-lmtpd")
    return found


@contextmanager
def configured(certificate: Path | None = None) -> Iterator[Dovecot]:
    """The file of the certificate holds its key too."""
    # Not the usual place for temporary files, which may be in memory and so make fsync free.
    with tempfile.TemporaryDirectory(prefix="dovecot-", dir="/var/tmp") as directory:
        home, is_root = Path(directory), os.getuid() == 0
        user = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.getuid())
        home.chmod(0o711)
        (home / "mail").mkdir(0o700)
        os.chown(home / "mail", user.pw_uid, user.pw_gid)
        imap, lmtp, password = rig.free_port(), rig.free_port(), secrets.token_hex(16)
        text = _CONFIGURATION.format(home=home, user=user, imap=imap, lmtp=lmtp, password=password)
        imaps = rig.free_port()
        if certificate:
            text += _WITH_TLS.format(certificate=certificate, imaps=imaps)
        if not is_root:
            text += _WITHOUT_ROOT.format(user=user.pw_name, group=grp.getgrgid(user.pw_gid).gr_name)
        (path := home / "dovecot.conf").touch(0o600)
        path.write_text(text)
        yield Dovecot(path, imap, imaps, lmtp, password)


@contextmanager
def running(dovecot: Dovecot) -> Iterator[int]:
    """Gives the id of its master process."""
    with subprocess.Popen([program(), "-F", "-c", dovecot.configuration]) as process:
        try:
            while not _is_ready(dovecot):
                if process.poll() is not None:
                    raise SystemExit("Dovecot ended before it was ready.")
                time.sleep(0.1)
            yield process.pid
        finally:
            process.terminate()


def _is_ready(dovecot: Dovecot) -> bool:
    with suppress(ConnectionRefusedError), dovecot.imap("probe"):
        return True
    return False

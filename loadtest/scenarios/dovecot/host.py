"""Dovecot as a small host runs it: users of several domains in a passwd-file, and a master user."""

import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from loadtest.scenarios.dovecot import server

MASTER = "mover"

# The folders are those of Dovecot's own 15-mailboxes.conf.
_CONFIGURATION = """\
mail_location = {form}:{home}/mail/%d/%n/{form}
mail_fsync = never
login_trusted_networks = 127.0.0.1
auth_failure_delay = 0
passdb {{
  driver = passwd-file
  args = {home}/master-users
  master = yes
}}
passdb {{
  driver = passwd-file
  args = {home}/users
}}
namespace inbox {{
  inbox = yes
  mailbox Drafts {{
    special_use = \\Drafts
  }}
  mailbox Junk {{
    special_use = \\Junk
  }}
  mailbox Trash {{
    special_use = \\Trash
  }}
  mailbox Sent {{
    special_use = \\Sent
  }}
  mailbox "Sent Messages" {{
    special_use = \\Sent
  }}
}}
"""


@dataclass(frozen=True)
class Host:
    dovecot: server.Dovecot
    master_password: str

    @property
    def home(self) -> Path:
        """It holds the passwd-file `users`, and the mail under `mail/DOMAIN/USER/`."""
        return self.dovecot.configuration.parent

    def doveadm(self, *arguments: str | Path, input: bytes = b"") -> str:
        line = ["doveadm", "-c", self.dovecot.configuration, *arguments]
        done = subprocess.run(line, input=input, stdout=subprocess.PIPE, check=True)
        return done.stdout.decode()


@contextmanager
def hosting(
    users: str = "", *, form: str = "mdbox", certificate: Path | None = None, settings: str = ""
) -> Iterator[Host]:
    """Beside the passwords in `users`, that of `Host.dovecot` opens any account."""
    with server.configured(certificate) as dovecot:
        host = Host(dovecot, secrets.token_hex(16))
        (host.home / "users").write_text(users)
        (host.home / "master-users").write_text(f"{MASTER}:{{PLAIN}}{host.master_password}\n")
        for name in ("users", "master-users"):
            (host.home / name).chmod(0o644)  # for the user whom its auth process becomes
        with dovecot.configuration.open("a") as file:
            file.write(_CONFIGURATION.format(form=form, home=host.home))
            file.write(settings.replace("$HOME", str(host.home)))
        with server.running(dovecot):
            yield host

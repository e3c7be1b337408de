"""The real mbsync, and the Maildir that it keeps."""

import re
from mailbox import Maildir, MaildirMessage

from tests.imap.apps import run

SETTINGS = """
FSync no

IMAPStore far
Host localhost
Port {port}
User {user}
Pass {password}
AuthMechs LOGIN
SSLType IMAPS
SystemCertificates no
CertificateFile {authority}

MaildirStore near
Path {home}/mail/
Inbox {home}/mail/INBOX
SubFolders Verbatim

Channel all
Far :far:
Near :near:
Patterns *
Create Both
Remove Both
Expunge Both
CopyArrivalDate yes
SyncState {home}/state/
"""


class Mbsync:
    def __init__(self, home):
        self.home = home
        (home / "mail").mkdir(parents=True)

    def configure(self, port, authority, user, password):
        settings = SETTINGS.format(
            port=port, authority=authority, user=user, password=password, home=self.home
        )
        (self.home / ".mbsyncrc").write_text(settings)

    async def sync(self):
        """Gives the commands that it sent."""
        printed = await run(self.home, "mbsync", "--all", "--debug-net")
        assert not re.search(r"(?im)^(\w+ )?(error|warning)", printed), printed
        return re.findall(r">>> \d+ (.*?)\r?\n", printed)

    def folder(self, name, create=False):
        return Maildir(self.home / "mail" / name, create=create)

    def flags(self, name):
        """By subject, as Maildir spells them."""
        return {message["Subject"]: message.get_flags() for message in self.folder(name)}

    def file(self, name, subject):
        files = self.home.glob(f"mail/{name}/*/*")
        [found] = (file for file in files if f"Subject: {subject}\n".encode() in file.read_bytes())
        return found

    def flag(self, name, subject, flags):
        file = self.file(name, subject)
        file.rename(file.parent.with_name("cur") / f"{file.name.partition(':')[0]}:2,{flags}")

    def add(self, name, raw, flags=""):
        message = MaildirMessage(raw.replace(b"\r\n", b"\n"))
        message.set_subdir("cur")
        message.set_flags(flags)
        self.folder(name, create=True).add(message)


def transfers(commands):
    return [command for command in commands if re.search(r"BODY|^APPEND|^UID STORE", command)]

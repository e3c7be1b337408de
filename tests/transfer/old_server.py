"""An IMAP server with the habits and faults that Dovecot cannot be made to show."""

import re
import socketserver
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from mailstore.transfer.imap.login import Login

PASSWORD = 'sécret "word"'


@dataclass
class Mail:
    raw: bytes
    more: str = "FLAGS ()"  # what else FETCH tells


@dataclass
class Box:
    mail: dict[int, Mail] = field(default_factory=dict)  # by UID
    attributes: str = ""
    uid_validity: int = 7
    unlisted: int = 0  # how many more it counts than it has


@dataclass
class OldServer:
    """Like Courier, it tells no UIDNEXT."""

    boxes: dict[str, Box]
    capabilities: str = "IMAP4rev1"
    namespaces: str = ""
    separator: str = "/"
    # Called with a UID before its body is sent. It may give other bytes to send, or raise OSError.
    before_body: object = lambda uid: None
    heard: list[str] = field(default_factory=list)
    bodies_sent: list[int] = field(default_factory=list)

    @contextmanager
    def running(self):
        """Gives the `Login`."""
        with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Session) as server:
            server.old = self
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            try:
                yield Login("127.0.0.1", server.server_address[1], False, "ada", PASSWORD)
            finally:
                server.shutdown()


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.old, self.box = self.server.old, None
        with suppress(OSError):
            self.say("* OK Hello")
            while line := self.read():
                tag, command = line.split(" ", 1)
                self.old.heard.append(command)
                self.say(f"{tag} {self.answer(command) or 'OK Done'}")

    def read(self):
        line = self.rfile.readline().rstrip(b"\r\n")
        while size := re.search(rb"\{(\d+)\}$", line):
            self.say("+ Go on")
            rest = self.rfile.read(int(size[1])) + self.rfile.readline().rstrip(b"\r\n")
            line = line[: size.start()] + rest
        return line.decode()

    def say(self, line):
        self.wfile.write(line.encode() + b"\r\n")

    def answer(self, command):
        old = self.old
        match command.split(" ", 1):
            case ["CAPABILITY"]:
                self.say(f"* CAPABILITY {old.capabilities}")
            case ["LOGIN", who] if who != f"ada {PASSWORD}":
                return f"NO Wrong: {who}"
            case ["NAMESPACE"]:
                self.say(f"* NAMESPACE {old.namespaces}")
            case ["LIST", _]:
                for name, box in old.boxes.items():
                    size = len(name.encode())
                    self.say(f'* LIST ({box.attributes}) "{old.separator}" {{{size}}}\r\n{name}')
            case ["EXAMINE", name]:
                self.box = old.boxes[name.strip('"')]
                if self.box.uid_validity is None:
                    return "NO Locked"
                self.say(f"* {len(self.box.mail) + self.box.unlisted} EXISTS")
                self.say(f"* OK [UIDVALIDITY {self.box.uid_validity}] Valid")
            case ["UID", rest]:
                self.fetch(*rest.split(" ", 2)[1:])
            case ["LOGIN" | "LSUB" | "NOOP" | "LOGOUT", *_]:
                pass
            case _:
                return "BAD Unknown"
        return None

    def fetch(self, uids, items):
        mail = self.box.mail
        spans = [
            span.split(":") for span in uids.replace("*", str(max(mail, default=1))).split(",")
        ]
        for uid in sorted(mail):
            if uid not in mail or not any(int(span[0]) <= uid <= int(span[-1]) for span in spans):
                continue
            if "BODY" not in items:
                self.say(f"* 1 FETCH (UID {uid} {mail[uid].more})")
            elif (instead := self.old.before_body(uid)) is not None:
                self.wfile.write(instead)
            else:
                raw = mail[uid].raw
                self.old.bodies_sent.append(uid)
                self.wfile.write(b"* 1 FETCH (BODY[] {%d}\r\n%b UID %d)\r\n" % (len(raw), raw, uid))

"""One user's mail apps, at the ports that the service `mailstore` has in compose.yaml."""

import imaplib
import poplib
import smtplib
import socket
import ssl
from base64 import b64encode
from contextlib import closing
from dataclasses import dataclass

from tests.support.servers import PATIENCE

POP3S_PORT = 1995
_JMAP_MAIL = "urn:ietf:params:jmap:mail"


@dataclass(frozen=True)
class Apps:
    host: str
    trust: ssl.SSLContext
    address: str
    password: str

    def submit(self, raw, to, *, starttls):
        if starttls:
            smtp = smtplib.SMTP(self.host, 1587, "laptop", PATIENCE)
            smtp.starttls(context=self.trust)
        else:
            smtp = smtplib.SMTP_SSL(self.host, 1465, "laptop", timeout=PATIENCE, context=self.trust)
        with smtp:
            smtp.login(self.address, self.password)
            assert smtp.sendmail(self.address, [to], raw) == {}

    def imap(self):
        imap = imaplib.IMAP4_SSL(self.host, 1993, ssl_context=self.trust, timeout=PATIENCE)
        imap.login(self.address, self.password)
        return imap

    def found_by_imap(self, word):
        with self.imap() as imap:
            imap.select()
            [number] = imap.search(None, "SUBJECT", word)[1][0].decode().split()
            return imap.fetch(number, "BODY[]")[1][0][1]

    def latest_by_pop3(self):
        pop = poplib.POP3_SSL(self.host, POP3S_PORT, timeout=PATIENCE, context=self.trust)
        with closing(pop):
            pop.user(self.address)
            pop.pass_(self.password)
            return b"".join(line + b"\r\n" for line in pop.retr(pop.stat()[0])[1])

    def put_script(self, name):
        def hear_ok(connection):
            with connection.makefile() as lines:
                status = next(line for line in lines if line.startswith(("OK", "NO", "BYE")))
            assert status.startswith("OK"), status

        plain = b64encode(f"\0{self.address}\0{self.password}".encode()).decode()
        with socket.create_connection((self.host, 4190), PATIENCE) as clear:
            hear_ok(clear)
            clear.sendall(b"STARTTLS\r\n")
            hear_ok(clear)
            with self.trust.wrap_socket(clear) as secure:
                hear_ok(secure)
                for command in (f'AUTHENTICATE "PLAIN" "{plain}"', f'PUTSCRIPT "{name}" "keep;"'):
                    secure.sendall(f"{command}\r\n".encode())
                    hear_ok(secure)


class Jmap:
    """Goes only where the session says, which must be under `site`."""

    def __init__(self, client, site):
        self._client, self._site = client, site
        self._session = client.get("/.well-known/jmap", follow_redirects=True).json()
        self._account = self._session["primaryAccounts"][_JMAP_MAIL]

    def _path(self, key, **variables):
        url = self._session[key].format(accountId=self._account, **variables)
        assert url.startswith(f"{self._site}/")
        return url.removeprefix(self._site)

    def call(self, method, **arguments):
        request = {
            "using": ["urn:ietf:params:jmap:core", _JMAP_MAIL],
            "methodCalls": [[method, {"accountId": self._account, **arguments}, "0"]],
        }
        answer = self._client.post(self._path("apiUrl"), json=request).raise_for_status()
        [[name, result, _]] = answer.json()["methodResponses"]
        assert name == method, result
        return result

    def found(self, word):
        [inbox] = self.call("Mailbox/query", filter={"role": "inbox"})["ids"]
        ids = self.call("Email/query", filter={"inMailbox": inbox, "subject": word})["ids"]
        [email] = self.call("Email/get", ids=ids, properties=["blobId"])["list"]
        return self.download(email["blobId"])

    def upload(self, data):
        answer = self._client.post(self._path("uploadUrl"), content=data)
        return answer.raise_for_status().json()["blobId"]

    def download(self, blob):
        path = self._path("downloadUrl", blobId=blob, name="file", type="text/plain")
        return self._client.get(path).raise_for_status().content

    def events(self):
        path = self._path("eventSourceUrl", types="*", closeafter="no", ping=0)
        return self._client.stream("GET", path)

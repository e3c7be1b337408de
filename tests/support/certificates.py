"""A certificate for `localhost` in files, and a client's trust in it."""

import ssl

import trustme


class Pair:
    def __init__(self, directory):
        self.cert, self.key = directory / "cert.pem", directory / "key.pem"
        self.authority = trustme.CA()
        self.trust = ssl.create_default_context()
        self.authority.configure_trust(self.trust)
        self.renew()

    @property
    def settings(self):
        return {"tls_cert": str(self.cert), "tls_key": str(self.key)}

    def issue(self):
        """The bytes of a new certificate, and of its key."""
        made = self.authority.issue_cert("localhost", "127.0.0.1", common_name="localhost")
        return made.cert_chain_pems[0].bytes(), made.private_key_pem.bytes()

    def renew(self):
        cert, key = self.issue()
        self.cert.write_bytes(cert)
        self.key.write_bytes(key)

"""A passkey in software, with the browser around it. It speaks WebAuthn's JSON."""

import hashlib
import json
import secrets
from dataclasses import dataclass, field

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from webauthn.helpers import bytes_to_base64url as encoded
from webauthn.helpers import encode_cbor

PRESENT, VERIFIED, HAS_KEY = 0x01, 0x04, 0x40


@dataclass
class Authenticator:
    origin: str = "http://localhost:8080"
    verifies: bool = True  # it asks for a PIN or a fingerprint
    count: int | None = None  # of its signatures; one that is synced keeps none
    in_a_frame: bool = False
    user_handle: str | None = None
    id: bytes = field(default_factory=lambda: secrets.token_bytes(16))
    key: ec.EllipticCurvePrivateKey = field(
        default_factory=lambda: ec.generate_private_key(ec.SECP256R1())
    )

    def create(self, options):
        self.user_handle = options["user"]["id"]
        point = self.key.public_key().public_numbers()
        cose = {1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)}
        made = bytes(16) + len(self.id).to_bytes(2) + self.id + encode_cbor(cose)
        data = self._data(options["rp"]["id"], HAS_KEY) + made
        return self._answer(
            clientDataJSON=encoded(self._client_data("webauthn.create", options)),
            attestationObject=encoded(
                encode_cbor({"fmt": "none", "attStmt": {}, "authData": data})
            ),
            transports=["usb"],
        )

    def get(self, options):
        data, client_data = self._data(options["rpId"]), self._client_data("webauthn.get", options)
        signature = self.key.sign(data + hashlib.sha256(client_data).digest(), ec.ECDSA(SHA256()))
        return self._answer(
            clientDataJSON=encoded(client_data),
            authenticatorData=encoded(data),
            signature=encoded(signature),
            userHandle=self.user_handle,
        )

    def _data(self, host, flags=0):
        if self.count is not None:
            self.count += 1
        flags |= PRESENT | (VERIFIED if self.verifies else 0)
        return (
            hashlib.sha256(host.encode()).digest() + bytes([flags]) + (self.count or 0).to_bytes(4)
        )

    def _client_data(self, kind, options):
        signed = {"type": kind, "challenge": options["challenge"], "origin": self.origin}
        return json.dumps(signed | {"crossOrigin": self.in_a_frame}).encode()

    def _answer(self, **response):
        id = encoded(self.id)
        return {"id": id, "rawId": id, "type": "public-key", "response": response}

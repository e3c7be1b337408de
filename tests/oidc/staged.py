"""A provider on loopback that says whatever a test wants, as no real one would."""

import asyncio
import json
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from joserfc import jwt
from joserfc.jwk import ECKey

from tests.support.oidc import LOOPBACK, Issuer


def new_key():
    return ECKey.generate_key("P-256", auto_kid=True)


@dataclass
class StagedProvider(Issuer):
    key: ECKey = field(default_factory=new_key)
    answers: dict = field(default_factory=dict)  # by path: a document, or a status
    asked: list = field(default_factory=list)  # the path and the form of each request

    def token(self, address, *, key=None, header=None, **claims):
        """A claim that is None is left out."""
        usual = {"iss": self.issuer, "aud": self.client_id, "sub": "1", "exp": time.time() + 300}
        claims = usual | {"email": address, "email_verified": True} | claims
        header = {"alg": "ES256", "kid": self.key.kid} | (header or {})
        given = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(header, given, key or self.key, algorithms=[header["alg"]])

    def access_token(self, address, **claims):
        return self.token(address, **{"scope": "openid email"} | claims)

    def configuration(self):
        endpoints = ("authorization", "token", "userinfo", "introspection")
        urls = {f"{name}_endpoint": f"{self.issuer}/{name}" for name in endpoints}
        return {"issuer": self.issuer, "jwks_uri": f"{self.issuer}/keys", **urls}

    async def serve(self, reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        length = int(head.partition("content-length:")[2].partition("\r")[0] or 0)
        path = head.split()[1]
        self.asked.append((path, dict(parse_qsl((await reader.readexactly(length)).decode()))))
        usual = {
            "/.well-known/openid-configuration": self.configuration(),
            "/keys": {"keys": [{"kty": "unheard of"}, self.key.as_dict(private=False)]},
        }
        answer = (usual | self.answers).get(path, 404)
        status, document = (answer, {}) if isinstance(answer, int) else (200, answer)
        writer.write(f"HTTP/1.1 {status} Said\r\n\r\n{json.dumps(document)}".encode())
        writer.close()


@asynccontextmanager
async def staged_provider():
    provider = StagedProvider("")
    async with await asyncio.start_server(provider.serve, LOOPBACK, 0) as server:
        provider.issuer = f"http://{LOOPBACK}:{server.sockets[0].getsockname()[1]}"
        yield provider

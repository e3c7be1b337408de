"""A real OpenID Connect provider on loopback. A server reaches it with `sso_networks=LOOPBACK`."""

import asyncio
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import asynccontextmanager
from dataclasses import dataclass
from ipaddress import ip_network
from pathlib import Path

import httpx
import pytest

from mailstore.accounts.oidc import choosing
from tests.support.programs import need
from tests.support.servers import PATIENCE

LOOPBACK = "127.0.0.1"


@dataclass
class Issuer:
    issuer: str
    client_id: str = "mailstore"
    client_secret: str = "a secret: 100% +plain"  # which must be escaped on its way

    async def serve_for(self, engine, domain, *, by_operator=True, audiences=()):
        return await choosing.choose(
            engine,
            domain,
            issuer=self.issuer,
            client_id=self.client_id,
            client_secret=self.client_secret,
            audiences=audiences,
            by_operator=by_operator,
            networks=[ip_network(LOOPBACK)],
        )


class RealProvider(Issuer):
    async def visit(self, url, address):
        """Signs in there as a new browser would, and gives the URL that it is sent back to."""
        async with httpx.AsyncClient(base_url=self.issuer, trust_env=False) as browser:
            while url.startswith(("/", f"{self.issuer}/")):
                page = await browser.get(url)
                if page.is_success:
                    page = await browser.post(url, data={"login": address, "password": "any"})
                assert page.is_redirect, page.text
                url = page.headers["location"]
        return url


@asynccontextmanager
async def real_provider(redirect_uri):
    node, here = need("node", "apt-get install npm"), Path(__file__).parent
    if not (here.parents[1] / "node_modules/oidc-provider").exists():
        pytest.skip("oidc-provider is missing: npm install")
    arguments = here / "oidc_provider.mjs", Issuer.client_id, Issuer.client_secret, redirect_uri
    process = await asyncio.create_subprocess_exec(
        node, *arguments, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
    )
    try:
        async with asyncio.timeout(PATIENCE):
            while not (line := await process.stdout.readline()).startswith(b"http"):
                assert line, "the provider ended"
        yield RealProvider(line.decode().strip())
    finally:
        process.stdin.close()
        await process.communicate()

"""`mailstore domain sso`."""

import json
from contextlib import aclosing
from dataclasses import asdict
from typing import Annotated

import typer

from mailstore.accounts import audit, domains, identity_providers
from mailstore.accounts.identity_providers import Provider
from mailstore.accounts.oidc import choosing, code_flow
from mailstore.accounts.oidc.client import Client
from mailstore.cli.commands.account_options import read_password
from mailstore.cli.commands.server_options import SsoNetworks
from mailstore.cli.options import Json, Store, run
from mailstore.errors import InvalidRequest
from mailstore.mail.storage.worker import Worker
from mailstore.server.settings import parse_networks
from mailstore.service.admin.single_sign_on import ProviderReport, Setup, detail_of, report


def sso(
    name: Annotated[str, typer.Argument(metavar="DOMAIN", help="Such as example.com.")],
    store: Store,
    issuer: Annotated[
        str | None, typer.Option(metavar="URL", help="The provider's issuer.")
    ] = None,
    client_id: Annotated[
        str | None, typer.Option(metavar="ID", help="This server's client id there.")
    ] = None,
    secret_stdin: Annotated[
        bool, typer.Option("--secret-stdin", help="Read the client secret from standard input.")
    ] = False,
    audience: Annotated[
        list[str] | None, typer.Option(help="Also take mail apps' tokens that are for this.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Turn single sign-on off.")] = False,
    sso_networks: SsoNetworks = None,
    as_json: Json = False,
) -> None:
    """Set, show or remove the OpenID Connect provider through which a domain's users sign in."""
    if (issuer or client_id or secret_stdin or audience) and (remove or not (issuer and client_id)):
        raise InvalidRequest("Give both --issuer and --client-id, or only --remove.")
    networks = parse_networks("--sso-networks", sso_networks)
    secret = read_password() if secret_stdin else None

    async def change(worker: Worker) -> Setup:
        engine, actor = worker.engine, audit.command_user()
        domain = await domains.find(engine, name)
        if remove:
            await choosing.remove(engine, domain.name)
            await audit.record(engine, actor, "sso.remove", domain.name)
        elif issuer and client_id:
            chosen = await choosing.choose(
                engine,
                domain.name,
                issuer=issuer,
                client_id=client_id,
                client_secret=secret,
                audiences=audience or (),
                by_operator=True,
                networks=networks,
            )
            await audit.record(engine, actor, "sso.set", domain.name, detail_of(chosen))
        holder = domain.alias_of or domain.name
        provider = await identity_providers.get(engine, holder)
        shown = await tried(provider) if provider else None
        return Setup(code_flow.redirect_uri("https://HOST", holder), shown)

    async def tried(provider: Provider) -> ProviderReport:
        async with aclosing(Client(networks)) as client:
            return await report(client, provider)

    setup = run(store, change)
    print(json.dumps(asdict(setup)) if as_json else _described(name, setup))


def _described(name: str, setup: Setup) -> str:
    if (provider := setup.provider) is None:
        return f"{name} has no single sign-on."
    facts = {
        "Issuer": provider.issuer,
        "Client id": provider.client_id,
        "Client secret": "set" if provider.has_secret else "none",
        "Audiences": " ".join(provider.audiences) or "none",
        "Redirect URI": setup.redirect_uri,
        "Problem": provider.problem or "none",
    }
    return "\n".join(f"{label:<15}{fact}" for label, fact in facts.items())

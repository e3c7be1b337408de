"""`mailstore domain`: domains, with their limits, catch-alls and admins."""

import json
from typing import Annotated

import typer

from mailstore.accounts import audit, directory, domain_index, domains, hosting
from mailstore.accounts.model import Domain, DomainSettings
from mailstore.cli.amounts import parse_count_limit, parse_size_limit
from mailstore.cli.commands.domain_dns import dns
from mailstore.cli.commands.domain_sso import sso
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.domains import domain_json, print_domain, print_domains
from mailstore.errors import InvalidRequest
from mailstore.mail.storage.worker import Worker
from mailstore.service.admin.domain_reports import DomainReport, report

app = typer.Typer(no_args_is_help=True, help="Add, change and remove domains and their admins.")

Name = Annotated[str, typer.Argument(metavar="DOMAIN", help="Such as example.com.")]
DefaultQuota = Annotated[
    str | None, typer.Option(metavar="SIZE", help="The quota of a new account: 10GB, or none.")
]
MaxAccounts = Annotated[
    str | None, typer.Option(metavar="N", help="The most accounts it may have, or none.")
]
MaxAliases = Annotated[
    str | None, typer.Option(metavar="N", help="The most aliases and groups it may have, or none.")
]
TotalQuota = Annotated[
    str | None,
    typer.Option(metavar="SIZE", help="What its accounts' quotas may add up to, or none."),
]
DailyRecipients = Annotated[
    str | None,
    typer.Option(metavar="N", help="To how many its accounts together may send a day, or none."),
]


@app.command()
def add(
    name: Name,
    store: Store,
    alias_of: Annotated[
        str | None,
        typer.Option(metavar="DOMAIN", help="Give every address of that domain a twin in this."),
    ] = None,
    default_quota: DefaultQuota = None,
    max_accounts: MaxAccounts = None,
    max_aliases: MaxAliases = None,
    total_quota: TotalQuota = None,
    daily_recipients: DailyRecipients = None,
    as_json: Json = False,
) -> None:
    """Host a domain, or confirm one that the upgrade knows only from an alias."""
    settings = _settings(default_quota, max_accounts, max_aliases, total_quota, daily_recipients)

    async def make(worker: Worker) -> DomainReport:
        domain = await hosting.add(worker.engine, name, alias_of=alias_of, **settings)
        mirrors = {"alias_of": domain.alias_of} if domain.alias_of else {}
        await _record(worker, "domain.add", domain.name, audit.detail_of({**mirrors, **settings}))
        return await report(worker, domain)

    made = run(store, make, create=True)
    print(json.dumps(domain_json(made)) if as_json else f"Added {made.domain.name}")


@app.command("list")
def list_domains(store: Store, as_json: Json = False) -> None:
    """Show every domain with its usage."""

    async def look(worker: Worker) -> list[DomainReport]:
        return [await report(worker, each) for each in await domains.all_domains(worker.engine)]

    found = run(store, look)
    if as_json:
        print(json.dumps({"domains": list(map(domain_json, found))}))
    elif found:
        print_domains(found)
    else:
        print("There are no domains. To add one: mailstore domain add DOMAIN")


@app.command()
def show(name: Name, store: Store, as_json: Json = False) -> None:
    """Show a domain's settings, usage, admins and aliases."""

    async def look(worker: Worker) -> tuple[DomainReport, dict[str, str]]:
        domain = await domains.find(worker.engine, name)
        held = await domain_index.aliases(worker.engine, domain.name)
        return await report(worker, domain), {alias: to.address for alias, to in held.items()}

    found, aliases = run(store, look)
    if as_json:
        print(json.dumps(domain_json(found) | {"alias_accounts": aliases}))
    else:
        print_domain(found, aliases)


@app.command("set")
def set_domain(
    name: Name,
    store: Store,
    catch_all: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Who gets the mail for unknown addresses, or none."),
    ] = None,
    default_quota: DefaultQuota = None,
    max_accounts: MaxAccounts = None,
    max_aliases: MaxAliases = None,
    total_quota: TotalQuota = None,
    daily_recipients: DailyRecipients = None,
    requires_second_factor: Annotated[
        bool | None,
        typer.Option(
            "--require-second-factor/--no-require-second-factor",
            help="Whether a user without one may only add one.",
        ),
    ] = None,
) -> None:
    """Change a domain. A lower limit takes nothing away, and allows nothing more."""
    settings = _settings(default_quota, max_accounts, max_aliases, total_quota, daily_recipients)
    if requires_second_factor is not None:
        settings["requires_second_factor"] = requires_second_factor
    if not settings and catch_all is None:
        raise InvalidRequest("Say what to change. See: mailstore domain set --help")

    async def change(worker: Worker) -> Domain:
        engine, catcher = worker.engine, None
        domain = await domains.find(engine, name)
        if catch_all is not None and catch_all.lower() != "none":
            catcher = await directory.find(engine, catch_all)
        await hosting.update(engine, domain.name, **settings)
        if settings:
            await _record(worker, "domain.change", domain.name, audit.detail_of(settings))
        if catch_all is not None:
            await hosting.set_catch_all(engine, domain.name, catcher)
            await hosting.record_catch_all(engine, audit.command_user(), domain.name, catcher)
        return domain

    print(f"Changed {run(store, change).name}")


@app.command()
def admin(
    name: Name,
    store: Store,
    addresses: Annotated[
        list[str] | None, typer.Argument(help="Accounts, which may be of any domain.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take the right from them.")] = False,
    as_json: Json = False,
) -> None:
    """Let accounts manage a domain, and show the admins that it has then."""
    if remove and not addresses:
        raise InvalidRequest("Name the admins to remove.")
    change = hosting.remove_admin if remove else hosting.add_admin
    action = "admin.remove" if remove else "admin.add"

    async def change_all(worker: Worker) -> list[str]:
        engine, actor = worker.engine, audit.command_user()
        domain = await domains.find(engine, name)
        for account in dict.fromkeys([await directory.find(engine, a) for a in addresses or ()]):
            await change(engine, domain.name, account.id)
            await audit.record_pair(engine, actor, action, domain.name, account.address)
        return [each.address for each in await domain_index.admins(engine, domain.name)]

    admins = run(store, change_all)
    if as_json:
        print(json.dumps({"admins": admins}))
    else:
        print("\n".join(admins) or f"{name} has no admins.")


@app.command()
def remove(name: Name, store: Store) -> None:
    """Stop hosting a domain that has no accounts, groups, aliases or alias domains left."""

    async def delete(worker: Worker) -> Domain:
        domain = await domains.find(worker.engine, name)
        await hosting.remove(worker.engine, domain)
        await _record(worker, "domain.remove", domain.name)
        return domain

    print(f"Removed {run(store, delete).name}")


async def _record(worker: Worker, action: str, name: str, detail: str = "") -> None:
    await audit.record(worker.engine, audit.command_user(), action, name, detail)


def _settings(
    default_quota: str | None,
    max_accounts: str | None,
    max_aliases: str | None,
    total_quota: str | None,
    daily_recipients: str | None,
) -> DomainSettings:
    settings = DomainSettings()
    if default_quota is not None:
        settings["default_quota"] = parse_size_limit(default_quota)
    if max_accounts is not None:
        settings["max_accounts"] = parse_count_limit(max_accounts)
    if max_aliases is not None:
        settings["max_aliases"] = parse_count_limit(max_aliases)
    if total_quota is not None:
        settings["total_quota"] = parse_size_limit(total_quota)
    if daily_recipients is not None:
        settings["daily_recipients"] = parse_count_limit(daily_recipients)
    return settings


app.command()(dns)
app.command()(sso)

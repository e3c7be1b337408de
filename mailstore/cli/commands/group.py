"""`mailstore group`: addresses whose mail goes to several members."""

import json
from collections.abc import Awaitable, Callable
from typing import Annotated

import typer

from mailstore.accounts import audit, domain_index, domains, forwards
from mailstore.accounts.addresses import canonical
from mailstore.accounts.model import Account
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.accounts import print_table
from mailstore.engines.port import Engine
from mailstore.errors import NotFound
from mailstore.mail.storage.worker import Worker
from mailstore.service.admin import groups

app = typer.Typer(no_args_is_help=True, help="Make addresses that reach several people.")

Address = Annotated[str, typer.Argument(metavar="GROUP", help="Such as info@example.com.")]
Members = Annotated[
    list[str], typer.Argument(metavar="MEMBER...", help="Accounts, groups or outside addresses.")
]


@app.command("set")
def set_members(address: Address, members: Members, store: Store) -> None:
    """Make a group, or replace its members."""
    _change(store, lambda engine: forwards.set_group(engine, address, members))


@app.command()
def join(address: Address, members: Members, store: Store) -> None:
    """Add members to a group."""

    async def add(engine: Engine) -> Account:
        group = await forwards.find_group(engine, address)
        return await forwards.change_members(engine, group.id, add=members)

    _change(store, add)


@app.command()
def leave(address: Address, members: Members, store: Store) -> None:
    """Take members out of a group."""

    async def remove(engine: Engine) -> Account:
        group = await forwards.find_group(engine, address)
        for member in map(canonical, members):
            if member not in group.forward_to:
                raise NotFound(f"{member} is not a member of {group.address}.")
        return await forwards.change_members(engine, group.id, remove=members)

    _change(store, remove)


@app.command("list")
def list_groups(
    store: Store,
    domain: Annotated[str | None, typer.Argument(help="By default, every domain.")] = None,
    as_json: Json = False,
) -> None:
    """Show the groups and their members."""

    async def look(worker: Worker) -> list[Account]:
        engine = worker.engine
        chosen = (
            [await domains.find(engine, domain)] if domain else await domains.all_domains(engine)
        )
        return [group for each in chosen for group in await domain_index.groups(engine, each.name)]

    found = sorted(run(store, look), key=lambda group: group.address)
    if as_json:
        shown = [
            {"address": g.address, "members": g.forward_to, "aliases": g.aliases} for g in found
        ]
        print(json.dumps({"groups": shown}))
    elif found:
        rows = [(g.address, " ".join(g.aliases), " ".join(g.forward_to)) for g in found]
        print_table([("GROUP", "ALIASES", "MEMBERS"), *rows])
    else:
        print("There are no groups. To make one: mailstore group set GROUP MEMBER...")


@app.command()
def remove(address: Address, store: Store) -> None:
    """Remove a group. Mail for its address is then refused."""

    async def work(worker: Worker) -> Account:
        group = await forwards.find_group(worker.engine, address)
        await groups.remove(worker, group)
        await audit.record(worker.engine, audit.command_user(), "group.remove", group.address)
        return group

    print(f"Removed {run(store, work).address}")


def _change(store: str, change: Callable[[Engine], Awaitable[Account]]) -> None:
    async def work(worker: Worker) -> Account:
        group, actor = await change(worker.engine), audit.command_user()
        await audit.record(
            worker.engine, actor, "group.set", group.address, forwards.in_words(group)
        )
        return group

    group = run(store, work)
    print(f"Mail for {group.address} goes {forwards.in_words(group)}")

"""`mailstore audit`: the record of what admins did."""

import json
from typing import Annotated, Any

import typer

from mailstore.accounts import audit
from mailstore.accounts.addresses import canonical_domain
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.accounts import print_table
from mailstore.mail.model.summaries import rfc3339


def show_record(
    store: Store,
    domain: Annotated[str | None, typer.Option(help="Only what was done in this domain.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most entries to show.")] = 100,
    before: Annotated[
        str | None, typer.Option(metavar="ID", help="Only entries older than this one.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what admins did in the last year, newest first."""
    domains = None if domain is None else {canonical_domain(domain): 0}
    page = run(store, lambda worker: audit.page(worker.engine, domains, before=before, limit=limit))
    if as_json:
        print(json.dumps({"entries": list(map(_described, page.items)), "next": page.next}))
    elif page.items:
        heading = ("TIME", "WHO", "FROM", "ACTION", "TARGET", "DETAIL")
        print_table([heading, *map(_row, page.items)])
        if page.next:
            typer.echo(f"For older entries, add: --before {page.next}", err=True)
    else:
        print("Nothing is on record.")


def _described(entry: audit.Entry) -> dict[str, Any]:
    return entry._asdict() | {"at": rfc3339(entry.at), "domain": entry.domain or None}


def _row(entry: audit.Entry) -> tuple[str, ...]:
    return rfc3339(entry.at), entry.actor, entry.client, entry.action, entry.target, entry.detail

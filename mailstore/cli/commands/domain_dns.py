"""`mailstore domain dns`."""

import json
import sys
from typing import Annotated

import typer

from mailstore.accounts import domains
from mailstore.cli.commands.app_options import PublicHost, PublicPorts
from mailstore.cli.commands.mail_options import DkimKeys
from mailstore.cli.options import Json, Store, run
from mailstore.errors import InvalidRequest
from mailstore.mail.storage.worker import Worker

_USUAL_PORTS = "imaps=993,submissions=465,submission=587"


def dns(
    name: Annotated[str, typer.Argument(metavar="DOMAIN", help="Such as example.com.")],
    store: Store,
    public_host: PublicHost = None,
    public_ports: PublicPorts = None,
    dkim_keys: DkimKeys = None,
    as_json: Json = False,
) -> None:
    """Print the DNS records to publish, and make the domain's DKIM key if it has none."""
    # Imported here, so that the other commands start quickly.
    from mailstore.server.mail_apps import endpoints
    from mailstore.server.settings import Settings
    from mailstore.service.admin.dns_records import Record, records_for

    if not (host := public_host):
        raise InvalidRequest("Name the host that takes the mail: --public-host mail.example.com")
    ports = public_ports or _USUAL_PORTS
    told = endpoints(Settings(store=store, public_host=host, public_ports=ports))

    async def look(worker: Worker) -> list[Record]:
        domain = await domains.find(worker.engine, name)
        return await records_for(domain.name, host, told, dkim_keys)

    records = run(store, look)
    if as_json:
        print(json.dumps({"records": [record._asdict() for record in records]}))
    else:
        print(*records, sep="\n")
    if not dkim_keys:
        print("The DKIM record is left out, since --dkim-keys names no directory.", file=sys.stderr)

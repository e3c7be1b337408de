"""The options that the harness's commands share."""

from pathlib import Path
from typing import Annotated

import typer

from loadtest.harness import rig

RESULTS = rig.HOME / "results"

Url = Annotated[
    str | None,
    typer.Option(help="A deployment of your own, on --store. By default one is started."),
]
Clients = Annotated[int, typer.Option(min=1, help="How many clients are simulated.")]
Seconds = Annotated[float, typer.Option(min=1, max=86_400, help="How long to measure.")]
WarmUp = Annotated[float, typer.Option(min=0, max=3600, help="Seconds of load before that.")]
VisitSeconds = Annotated[float, typer.Option(min=0.01, help="Between the visits of one client.")]
Mailboxes = Annotated[int, typer.Option(min=1, help="Seeded once, and kept for later runs.")]
Size = Annotated[int, typer.Option(min=1, help="Messages in a mailbox.")]
Workers = Annotated[int, typer.Option(min=1, help="The service's processes.")]
CacheSize = Annotated[str, typer.Option(help="Each worker's cache; 0 turns it off.")]
Level = Annotated[str | None, typer.Option(help="Sent as Mailstore-Consistency.")]
Out = Annotated[Path, typer.Option(help="The directory for plots and CSV files.")]


def check_deployment(url: str | None, store: str | None) -> None:
    if url and not store:
        raise typer.BadParameter("give its --store too, to seed mailboxes in.", param_hint="--url")

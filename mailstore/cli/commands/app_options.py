"""The options of `serve` for mail apps."""

from typing import Annotated

import typer


def _option(name: str, help: str, metavar: str = "HOST:PORT", min: int | None = None) -> object:
    return typer.Option(
        f"--{name}",
        envvar=f"MAILSTORE_{name.upper().replace('-', '_')}",
        help=help,
        metavar=metavar,
        min=min,
        rich_help_panel="Mail apps",
    )


Imap = Annotated[str | None, _option("imap", "Serve IMAP, with STARTTLS.")]
Imaps = Annotated[str | None, _option("imaps", "Serve IMAP inside TLS.")]
Submission = Annotated[str | None, _option("submission", "Take mail to send, with STARTTLS.")]
Submissions = Annotated[str | None, _option("submissions", "Take mail to send, inside TLS.")]
Pop3 = Annotated[str | None, _option("pop3", "Serve POP3, with STLS.")]
Pop3s = Annotated[str | None, _option("pop3s", "Serve POP3 inside TLS.")]
ManageSieve = Annotated[str | None, _option("managesieve", "Serve ManageSieve, with STARTTLS.")]
TlsCert = Annotated[
    str | None, _option("tls-cert", "The certificate chain; read again when renewed.", "FILE")
]
TlsKey = Annotated[str | None, _option("tls-key", "The certificate's key.", "FILE")]
ProxyFrom = Annotated[
    str | None, _option("proxy-from", "These clients speak the PROXY protocol.", "ADDRESS,…")
]
PublicHost = Annotated[
    str | None, _option("public-host", "The name that apps are told to connect to.", "NAME")
]
PublicPorts = Annotated[
    str | None,
    _option("public-ports", "The ports that they are told, if not the listeners'.", "imaps=993,…"),
]
MaxConnections = Annotated[
    int, _option("max-connections", "The most that each worker holds.", "N", 1)
]
MaxClientConnections = Annotated[
    int, _option("max-client-connections", "Of those, from one network address.", "N", 1)
]
MaxAccountConnections = Annotated[
    int, _option("max-account-connections", "Of those, to one account.", "N", 1)
]

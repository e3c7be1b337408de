"""The options of `serve` for mail apps."""

from functools import partial
from typing import Annotated

from mailstore.cli.options import setting

_option = partial(setting, "Mail apps")
_listener = partial(_option, metavar="HOST:PORT,…")
_limit = partial(setting, "Connections of mail apps", metavar="N", min=1)

Imap = Annotated[str | None, _listener("imap", "Serve IMAP, with STARTTLS.")]
Imaps = Annotated[str | None, _listener("imaps", "Serve IMAP inside TLS.")]
Submission = Annotated[str | None, _listener("submission", "Take mail to send, with STARTTLS.")]
Submissions = Annotated[str | None, _listener("submissions", "Take mail to send, inside TLS.")]
Pop3 = Annotated[str | None, _listener("pop3", "Serve POP3, with STLS.")]
Pop3s = Annotated[str | None, _listener("pop3s", "Serve POP3 inside TLS.")]
ManageSieve = Annotated[str | None, _listener("managesieve", "Serve ManageSieve, with STARTTLS.")]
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
MaxConnections = Annotated[int, _limit("max-connections", "The most that each worker holds.")]
MaxClientConnections = Annotated[
    int, _limit("max-client-connections", "Of those, from one network address.")
]
MaxAccountConnections = Annotated[
    int, _limit("max-account-connections", "Of those, to one account.")
]

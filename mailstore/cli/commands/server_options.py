"""The options of `serve` for HTTP, the store and the server itself."""

from functools import partial
from typing import Annotated

from mailstore.cli.options import STORE_HELP, default_store, setting

_server = partial(setting, "Server")
_store = partial(setting, "Store")
_cache = partial(setting, "Speed and consistency")
_trust = partial(setting, "Other sites and networks")
_watching = partial(setting, "Watching")
_demo = partial(setting, "Trying it out")

Host = Annotated[str, _server("host", "Serve HTTP at this address.", "ADDRESS")]
Port = Annotated[int, _server("port", "Serve HTTP on this port.", "N", min=1, max=65535)]
Workers = Annotated[int, _server("workers", "How many processes serve.", "N", min=1)]

Store = Annotated[
    str,
    _store(
        "store",
        STORE_HELP,
        "DIR|URL",
        default_factory=default_store,
        show_default="the user's data directory",
    ),
]
Blobs = Annotated[
    str | None, _store("blobs", "Keep large parts of mail at s3://… or file://….", "URL")
]
TrashDays = Annotated[
    float, _store("trash-days", "Days until trash and spam are emptied; 0 for never.", "N", min=0)
]
UndeleteDays = Annotated[
    float, _store("undelete-days", "Days that destroyed mail is kept.", "N", min=0, max=36500)
]

CacheSize = Annotated[str, _cache("cache-size", "Each worker's cache; 0 for none.", "SIZE")]
Cache = Annotated[str | None, _cache("cache", "A Valkey or Redis that workers share.", "URL")]
ReadLevel = Annotated[str, _cache("read-level", "Read at one, two, three, quorum or all.", "LEVEL")]
WriteLevel = Annotated[
    str, _cache("write-level", "Likewise. Below a quorum, writes may be deferred.", "LEVEL")
]

CorsOrigins = Annotated[
    str | None, _trust("cors-origins", "Let these sites' pages call the API.", "ORIGIN,…")
]
SsoNetworks = Annotated[
    str | None,
    _trust("sso-networks", "Private networks in which identity providers may be.", "NETWORK,…"),
]
WebhookNetworks = Annotated[
    str | None,
    _trust("webhook-networks", "Private networks that accounts' webhooks may reach.", "NETWORK,…"),
]

Metrics = Annotated[str | None, _watching("metrics", "Serve Prometheus metrics.", "HOST:PORT")]
LogRequests = Annotated[
    bool, _watching("log-requests", "Log each request.", "", can_negate=True, show_default=False)
]

Demo = Annotated[bool, _demo("demo", "Make an account of generated mail.", "")]
DemoMessages = Annotated[
    int | None, _demo("demo-messages", "Its size, by default 3,000. Implies --demo.", "N", min=1)
]

"""The application. Its lifespan, which the server supplies, sets `app.state.service`."""

from collections.abc import Sequence
from importlib.metadata import version

from fastapi import FastAPI
from starlette.routing import BaseRoute
from starlette.types import Lifespan

from mailstore.api import (
    client,
    consistency,
    cors,
    error_codes,
    mailbox_choice,
    problems,
    webhook_events,
)
from mailstore.api.head import HeadAsGet
from mailstore.api.limits import BodyLimit
from mailstore.api.observing import Observing
from mailstore.api.routes import (
    account,
    addresses,
    admin,
    admin_destroyed,
    admin_outbox,
    admin_record,
    admin_routing,
    away,
    batch,
    blocked_senders,
    collections,
    destroyed,
    domains,
    drafts,
    health,
    later,
    lists,
    mail_apps,
    marks,
    messages,
    moving,
    outbox,
    reading,
    rules,
    scripts,
    send,
    senders,
    sessions,
    shares,
    sync,
    tasks,
    tokens,
    uploads,
    webhooks,
)
from mailstore.api.routes.sign_in import (
    admin_history,
    app_passwords,
    factor_resets,
    factors,
    history,
    links,
    passkeys,
    providers,
    single_sign_on,
)

# Routes are tried in order, so the busiest come first.
_RESOURCES = (
    lists,
    reading,
    senders,
    marks,
    messages,
    collections,
    batch,
    sync,
    tasks,
    account,
    sessions,
    tokens,
    factors,
    app_passwords,
    history,
    addresses,
    uploads,
    drafts,
    send,
    later,
    outbox,
    destroyed,
    rules,
    blocked_senders,
    webhooks,
    away,
    scripts,
    shares,
    moving,
    admin,
    domains,
    admin_outbox,
    admin_record,
    factor_resets,
    admin_destroyed,
    admin_routing,
    admin_history,
    mail_apps,
    passkeys,
    links,
    single_sign_on,
    providers,
)


def create_app(
    lifespan: Lifespan[FastAPI], cors_origins: Sequence[str] = (), beside: Sequence[BaseRoute] = ()
) -> FastAPI:
    """`beside` are the routes of another protocol on the same port."""
    app = FastAPI(
        title="mailstore",
        version=version("mailstore"),
        lifespan=lifespan,
        docs_url=None,  # these two pages would load their scripts from another host
        redoc_url=None,
        redirect_slashes=False,
        responses=problems.PROBLEMS,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # `Observing` does these
    )
    app.router.routes += beside
    for resource in _RESOURCES:
        app.router.routes += resource.router.routes  # an included router is matched twice
    app.include_router(health.router)
    client.install(app)
    problems.install(app)
    consistency.describe(app)
    mailbox_choice.describe(app)
    error_codes.describe(app)
    webhook_events.describe(app)
    for inner_to_outer in (consistency.ChoosingLevels, BodyLimit, HeadAsGet, Observing):
        app.add_middleware(inner_to_outer)
    cors.install(app, cors_origins)
    return app

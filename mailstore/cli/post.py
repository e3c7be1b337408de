"""The settings of `serve` for mail that comes and goes, and the parts that they turn on."""

import asyncio
from collections.abc import AsyncIterator, MutableMapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Annotated

import typer

from mailstore.jobs import outbox, webhook
from mailstore.jobs.backlog import Backlog
from mailstore.jobs.relay import parse_relay
from mailstore.jobs.sending import SendingLimits
from mailstore.mailbox.worker import Worker
from mailstore.smtp.server import check_free, parse_listener, serving_lmtp
from mailstore.tasks.runner import Handler, Runner


def _option(name: str, help: str, *, metavar: str, min: int | None = None) -> object:
    return typer.Option(
        f"--{name}",
        envvar=f"MAILSTORE_{name.upper().replace('-', '_')}",
        help=help,
        metavar=metavar,
        min=min,
        rich_help_panel="Mail in and out",
    )


Lmtp = Annotated[
    str | None,
    _option(
        "lmtp",
        "Take mail from the mail server here. Add ?from=ADDRESS,… to admit only those clients.",
        metavar="HOST:PORT",
    ),
]
RelayUrl = Annotated[
    str | None,
    _option("relay", "Send mail through this smtp:// or smtps:// server.", metavar="URL"),
]
MaxRecipients = Annotated[
    int, _option("max-recipients", "The most recipients of one message.", metavar="N", min=1)
]
DailyRecipients = Annotated[
    int,
    _option("daily-recipients", "The most that an account writes to a day.", metavar="N", min=0),
]
RetryHours = Annotated[
    float, _option("retry-hours", "Give up on sending after this long.", metavar="HOURS", min=0)
]
WebhookUrl = Annotated[
    str | None, _option("webhook", "POST the summary of each new message here.", metavar="URL")
]
WebhookSecret = Annotated[
    str | None, _option("webhook-secret", "The key that signs those requests.", metavar="SECRET")
]


@dataclass(frozen=True, kw_only=True)
class PostSettings:
    lmtp: str | None = None
    relay: str | None = field(default=None, repr=False)
    max_recipients: int = SendingLimits().per_message
    daily_recipients: int = SendingLimits().per_day
    retry_hours: float = outbox.PATIENCE / 3600
    webhook: str | None = field(default=None, repr=False)
    webhook_secret: str | None = field(default=None, repr=False)

    @property
    def limits(self) -> SendingLimits:
        return SendingLimits(self.max_recipients, self.daily_recipients)

    def check(self) -> None:
        """Refuses, before any worker starts, what would make them all fail."""
        if self.relay:
            parse_relay(self.relay)
        if self.webhook:
            webhook.parse_endpoint(self.webhook, self.webhook_secret)
        if self.lmtp:
            check_free(*parse_listener(self.lmtp))


@asynccontextmanager
async def running_post(
    settings: PostSettings, worker: Worker, runner: Runner, handlers: MutableMapping[str, Handler]
) -> AsyncIterator[None]:
    """Adds to the runner's `handlers`, so the runner starts and stops inside this."""
    async with AsyncExitStack() as stack:
        relay = parse_relay(settings.relay) if settings.relay else None
        handlers[outbox.KIND] = outbox.Outbox(worker, relay, settings.retry_hours * 3600)
        measuring = asyncio.create_task(Backlog(worker.engine).watch())
        stack.push_async_callback(asyncio.wait, [measuring])
        stack.callback(measuring.cancel)
        if settings.webhook:
            endpoint = webhook.parse_endpoint(settings.webhook, settings.webhook_secret)
            hook = webhook.Webhook(endpoint, runner)
            stack.push_async_callback(hook.close)
            worker.delivery_hooks.append(hook.hook)
            handlers[webhook.KIND] = hook.post
        else:
            handlers[webhook.KIND] = webhook.keep_event
        if settings.lmtp:
            await stack.enter_async_context(serving_lmtp(worker, *parse_listener(settings.lmtp)))
        yield

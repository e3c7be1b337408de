"""Telling an account's owner that a webhook has begun to post, or was switched off.

The commit that does either writes a task, and the task delivers the notice, past any filter.
"""

from typing import Literal

import httpx
from msgspec import Struct, msgpack

from mailstore.accounts import directory
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.waking import starting
from mailstore.mail.model.webhooks import Webhook
from mailstore.mail.storage.worker import Worker
from mailstore.mime.compose import compose
from mailstore.service.delivery import final
from mailstore.service.delivery.own_notices import notice_to
from mailstore.tasks.lease import Lease
from mailstore.tasks.rows import new_task

KIND = "webhook_notice"

Failure = Literal["failing", "gone", "revoked"]
Occasion = Literal["on", Failure]

_WHY_OFF = {
    "failing": "Nothing could be posted to it for three days.",
    "gone": "It answered that it is gone (410).",
    "revoked": "Its token was revoked or has expired, or your password was changed.",
}


class _Payload(Struct, frozen=True):
    occasion: Occasion
    hook: str
    host: str  # the rest of a URL may be a secret
    summaries: bool


async def leave(plan: Plan, hook: Webhook, occasion: Occasion) -> None:
    payload = _Payload(occasion, hook.id, httpx.URL(hook.url).raw_host.decode(), hook.summaries)
    plan.write(await starting(plan, new_task(KIND, msgpack.encode(payload))))


async def run(worker: Worker, lease: Lease) -> None:
    """Every attempt makes the same bytes, so they are stored once."""
    account = await directory.get(worker.engine, lease.account)
    if account is None:
        return
    subject, text = _words(msgpack.decode(lease.task.payload, type=_Payload))
    task = lease.task
    notice = notice_to(account, subject, text, name=f"webhook.{task.id}", at=task.created_at)
    await final.deliver(worker, account, compose(notice), sender="", over_quota=True)


def _words(about: _Payload) -> tuple[str, str]:
    if about.occasion != "on":
        return (
            f"Your webhook to {about.host} was switched off",
            f"The webhook {about.hook} no longer posts to {about.host}.\n"
            f"{_WHY_OFF[about.occasion]}\n\nYour mail is not affected. "
            "If you still need the webhook, switch it on again.\n",
        )
    told = "the senders, subjects and first words" if about.summaries else "none of the words"
    return (
        f"A webhook now tells {about.host} of your mail",
        f"The webhook {about.hook} now tells {about.host} what happens in your mailbox.\n"
        f"It passes on {told} of your mail.\n\n"
        "If neither you nor a program of yours set this up, change your password, and revoke\n"
        "any token that you do not know. A webhook ends with the token that made it.\n",
    )

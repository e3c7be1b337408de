"""The mail that a real delivery sends for some actions, on a store of its own."""

import json
from contextlib import AsyncExitStack
from uuid import uuid4

from msgspec.structs import replace

from mailstore import sieve
from mailstore.engines.connect import open_engine
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.filters import Script
from mailstore.mail.writes import filters
from mailstore.server.settings import MailSettings
from mailstore.service.outgoing import queue
from tests.sieve.generated import quote
from tests.support.api import running_site
from tests.support.post import Relay, lmtp
from tests.support.servers import eventually, free_port


async def sent_by(folder, raw, envelope, actions):
    """Each message with its envelope. An address in the recipient's domain gets an account."""
    sender, recipient = envelope.sender.strip("<>"), envelope.recipient.replace('"', "")
    targets = [each.address for each in actions if isinstance(each, sieve.Redirect)]
    domain = recipient[recipient.index("@") :]
    port = free_port()
    async with AsyncExitStack() as stack, Relay().running() as relay:
        engine = await open_engine(str(folder / uuid4().hex))
        stack.push_async_callback(engine.close)
        post = MailSettings(lmtp=f"127.0.0.1:{port}", relay=relay.url)
        async with running_site(engine, mail=post) as site:
            owner = await site.person(recipient, name="")
            neighbours = [
                await site.person(address)
                for address in {sender, *targets} - {recipient}
                if address.endswith(domain)
            ]
            await _activate(site.store_of(owner), actions)
            async with lmtp(port) as mx:
                await mx.deliver(raw, recipient, sender=sender)

            async def has_left():
                return not await queue.queued(engine, owner.account.id)

            await eventually(has_left)
            sent = [
                (each.content, sieve.Envelope(each.mail_from, to))
                for each in relay.received
                for to in each.rcpt_tos
            ]
            for person in neighbours:
                sent += [await _received(person, row) for row in await person.walk()]
    return sorted(sent, key=lambda each: [*targets, each[1].recipient].index(each[1].recipient))


async def _received(person, row):
    raw = (await person.http.get(f"/v1/messages/{row['id']}/raw")).content
    sender = raw.partition(b"\r\n")[0].removeprefix(b"Return-Path: ").decode()
    return raw, sieve.Envelope(sender, person.account.address)


async def _activate(store, actions):
    script = Script("s", 'require ["vacation", "reject"]; ' + "".join(map(_command, actions)))

    def activated(old):
        return replace(old, scripts=(script,), active=script.name)

    await commit(store, lambda plan: filters.change(plan, activated))


def _command(action):
    match action:
        case sieve.Redirect(address):
            return f"redirect {quote(address)};"
        case sieve.Reject(reason):
            return f"reject {quote(reason)};"
        case sieve.Vacation():
            given = {":subject": action.subject, ":from": action.sender}
            tags = [f"{tag} {quote(value)}" for tag, value in given.items() if value]
            tags += [f":addresses {json.dumps(action.addresses)}"] * bool(action.addresses)
            return f"vacation {' '.join(tags + [':mime'] * action.mime)} {quote(action.reason)};"
    return ""

"""A request for every route in the OpenAPI description, and the things that they name.

A new route fails `test_every_route.py` until `CALLS` has a request for it. Give it one for each
scope that it can need, and for each place that takes an id: `<message>` and the like stand for the
things of `furnished`.
"""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import httpx

from mailstore.accounts import forwards, lifecycle, shares, tokens
from mailstore.accounts.credentials import Password
from mailstore.accounts.model import new_id
from mailstore.accounts.sign_in import app_passwords, history
from mailstore.api.app import create_app
from tests.support.accounts import PASSWORD, fresh_address, fresh_domain, hosted_address
from tests.support.api import letter
from tests.support.factors import begin_totp, code_of, turn_on_totp
from tests.support.invitations import invitation
from tests.support.later import YEAR, after, scheduled
from tests.support.queued import queued

ADMIN_TOKEN = "the operator's"
PUBLIC = {"GET /healthz", "GET /readyz", "POST /v1/sessions"}
PUBLIC |= {"GET /v1/sessions/sso", "POST /v1/sessions/sso/start", "POST /v1/sessions/sso"}
PUBLIC |= {"POST /v1/sessions/passkey/options", "POST /v1/sessions/passkey"}
PUBLIC |= {"POST /v1/links/check", "POST /v1/links/use"}
BLANK = re.compile(r"<(\w+)>")


@dataclass
class Call:
    line: str
    needs: str  # scopes, or "session" or "admin"
    body: dict | str | bytes | None = None
    # Another's id is answered 404, except where an unknown id is simply passed over or stale.
    or_else: tuple[int, ...] = ()
    # What the caller must have done first, for the call to succeed. It gives further things.
    prepare: Callable[[httpx.AsyncClient], Awaitable[dict[str, str]]] | None = None

    @property
    def scopes(self):
        return set(self.needs.split())

    @property
    def blanks(self):
        return set(BLANK.findall(f"{self.line} {self.body}"))

    def is_for(self, route):
        return re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", route), self.line.partition("?")[0])

    async def send(self, client, things, headers=None):
        def filled(text):
            return BLANK.sub(lambda blank: things[blank[1]], text)

        method, url = filled(self.line).split()
        if isinstance(self.body, dict):
            body = json.loads(filled(json.dumps(self.body)))
            return await client.request(method, url, json=body, headers=headers)
        content = filled(self.body) if isinstance(self.body, str) else self.body
        return await client.request(method, url, content=content, headers=headers)


def writing(line):
    to = {"to": [{"email": "<self>"}]}
    return [
        Call(line, "send", to | {"attachments": [{"upload_id": "<upload>"}]}),
        Call(line, "send", to | {"from": {"email": "<address>"}}, or_else=(403,)),
        Call(line, "send read", to | {"reply_to_id": "<message>"}),
        Call(line, "send read", to | {"forward_id": "<message>"}),
        Call(line, "send read", to | {"attachments": [{"source_id": "<message>", "whole": True}]}),
        Call(
            line,
            "send read",
            to | {"attachments": [{"source_id": "<message>", "attachment_id": "<file>"}]},
        ),
    ]


async def with_a_code(session):
    return {"code": code_of(await begin_totp(session))}


async def with_a_factor(session):
    await turn_on_totp(session)
    return {"factor": (await session.get("/v1/factors")).json()["items"][0]["id"]}


SEEN = {"change": {"seen": True}}
IDLE_WEBHOOK = {"url": "https://localhost/", "enabled": False}  # it never posts
IDLE_PROVIDER = {"issuer": "https://localhost", "client_id": "mail"}  # the guard lets nothing out
IMPORTING = "read insert modify"
ONE_BYTE = {"files": [{"name": "Empty.mbox", "size": 1}]}
CALLS = [
    Call("GET /v1/account", "read"),
    Call("PATCH /v1/account", "modify", {"name": "Ada"}),
    Call("POST /v1/account/password", "session", {"old": PASSWORD, "new": "another one"}),
    Call("GET /v1/mail-apps", "read"),
    Call("GET /v1/vacation", "read"),
    Call("PUT /v1/vacation", "modify send", {"enabled": False, "text": "Away."}),
    Call("GET /v1/forward", "read"),
    Call("PUT /v1/forward", "session", {"to": ["out@example.org"]}),
    Call("DELETE /v1/forward", "modify"),
    Call("DELETE /v1/sessions/current", "session"),
    Call("POST /v1/sessions/current/sso/start", "session"),
    Call("POST /v1/sessions/current/sso", "session", {"flow": "a@example.com", "answer": ""}),
    Call("GET /v1/sessions/current", "session"),
    Call("POST /v1/sessions/current/confirmation", "session", {"password": PASSWORD}),
    Call("GET /v1/factors", "session"),
    Call("POST /v1/factors/totp", "session"),
    Call("POST /v1/factors/totp/activation", "session", {"code": "<code>"}, prepare=with_a_code),
    Call("POST /v1/factors/recovery-codes", "session", prepare=with_a_factor),
    Call("DELETE /v1/factors/<factor>", "session", prepare=with_a_factor),
    Call("POST /v1/sessions/current/passkey/options", "session"),
    Call("POST /v1/sessions/current/passkey", "session", {"credential": {}}),
    Call("POST /v1/factors/passkeys/options", "session"),
    Call("POST /v1/factors/passkeys", "session", {"credential": {}}),
    Call("GET /v1/tokens", "session"),
    Call("POST /v1/tokens", "session", {}),
    Call("DELETE /v1/tokens/<token>", "session"),
    Call("GET /v1/mailboxes", "read"),
    Call("GET /v1/shares", "session"),
    Call("PUT /v1/shares/<delegate>", "session", {"rights": "send"}),
    Call("DELETE /v1/shares/<delegate>", "session"),
    Call("GET /v1/app-passwords", "session"),
    Call("POST /v1/app-passwords", "session", {"name": "Phone"}),
    Call("DELETE /v1/app-passwords/<app_password>", "session"),
    Call("GET /v1/sign-ins", "session"),
    Call("DELETE /v1/sign-ins/<sign_in>", "session"),
    Call("GET /v1/collections", "read"),
    Call("POST /v1/collections", "modify", {"kind": "folder", "name": "N", "parent_id": "<box>"}),
    Call("PATCH /v1/collections/<folder>", "modify", {"parent_id": "<box>"}),
    Call("PATCH /v1/collections/<tag>", "modify", {}),
    Call("DELETE /v1/collections/<folder>", "modify"),
    Call("GET /v1/messages?in=<folder>&anchor=<message>", "read"),
    Call("GET /v1/messages?ids=<message>", "read", or_else=(200,)),
    Call("GET /v1/messages?view=full&ids=<message>", "read", or_else=(200,)),
    Call("GET /v1/messages?fields=cc&in=<folder>", "read"),
    Call("GET /v1/messages?limit=1&cursor=<cursor>", "read", or_else=(422,)),
    Call("GET /v1/threads?in=<tag>&anchor=<thread>", "read"),
    Call("GET /v1/threads?ids=<thread>", "read", or_else=(200,)),
    Call("POST /v1/marks", "read", {"q": "word", "text": "A word"}),
    Call("GET /v1/landmarks?in=<folder>", "read"),
    Call("GET /v1/messages/<message>", "read"),
    Call("GET /v1/messages/<message>/own-addresses", "read"),
    Call("GET /v1/messages/<message>/raw", "read"),
    Call("GET /v1/messages/<message>/html", "read"),
    Call("GET /v1/messages/<message>/attachments/<file>", "read"),
    Call("GET /v1/messages/<message>/attachments/<file>/preview", "read"),
    Call("GET /v1/messages/<message>/attachments.zip", "read"),
    Call("GET /v1/messages/<message>/sender", "read"),
    Call("GET /v1/messages/<invitation>/rsvp", "read"),
    Call("PUT /v1/messages/<invitation>/rsvp", "send read", {"answer": "ACCEPTED"}),
    Call("POST /v1/messages/<message>/unsubscribe", "send read", {"method": "mailto"}),
    Call("GET /v1/threads/<thread>?view=full", "read"),
    Call("POST /v1/messages?folder=<folder>", "insert", letter()),
    Call("PATCH /v1/messages/<message>", "modify", {"folder": "<box>", "add_tags": ["<tag>"]}),
    Call("DELETE /v1/messages/<message>", "destroy"),
    Call("POST /v1/batch", "modify", {"ids": ["<message>"], **SEEN}, or_else=(200,)),
    Call("POST /v1/batch", "destroy", {"ids": ["<message>"], "destroy": True}, or_else=(200,)),
    Call("POST /v1/batch", "modify", {"thread_ids": ["<thread>"], "in": "<tag>", **SEEN}, (200,)),
    Call("POST /v1/batch", "modify", {"select": {"in": "<tag>"}, "change": {"folder": "<box>"}}),
    Call("POST /v1/batch", "destroy", {"select": {"in": "<folder>"}, "destroy": True}),
    Call("POST /v1/batch", "modify read", {"select": {"in": "<tag>", "q": "word"}, **SEEN}),
    Call(
        "POST /v1/batch", "destroy read", {"select": {"in": "<tag>", "q": "word"}, "destroy": True}
    ),
    Call("GET /v1/tasks/<task>", "read"),  # of a search; `test_scopes.py` has the other kinds
    Call("GET /v1/tasks", "read"),
    Call("POST /v1/tasks/<task>/undo", "modify"),
    Call("GET /v1/outbox", "read"),
    Call("POST /v1/tasks/<waiting>/retry", "send"),
    Call("POST /v1/tasks/<waiting>/cancel", "send"),
    Call("GET /v1/rules", "read"),
    Call("PUT /v1/rules/order", "modify read", {"ids": ["<rule>"]}),
    Call("POST /v1/rules", "modify read", {"q": "word", "actions": {"folder": "<box>"}}),
    Call("GET /v1/rules/preview?q=word&in=<folder>", "read"),
    Call("GET /v1/rules/<rule>", "read"),
    Call("PATCH /v1/rules/<rule>", "modify read", {"actions": {"add_tags": ["<tag>"]}}),
    Call("DELETE /v1/rules/<rule>", "modify"),
    Call("GET /v1/rules/<rule>/preview", "read"),
    Call("POST /v1/rules/<rule>/run", "modify read", {"in": "<folder>"}),
    Call("GET /v1/blocked-senders", "read"),
    Call("PUT /v1/blocked-senders/pest@example.org", "modify"),
    Call("DELETE /v1/blocked-senders/pest@example.org", "modify"),
    Call("GET /v1/image-senders", "read"),
    Call("PUT /v1/image-senders/shop@example.org", "modify"),
    Call("DELETE /v1/image-senders/shop@example.org", "modify"),
    Call("GET /v1/destroyed", "read"),
    Call("GET /v1/destroyed/folders", "read"),
    Call("POST /v1/destroyed/<destroyed>/undelete", "modify"),
    Call("POST /v1/destroyed/undelete", "modify", {"folder": "<folder>"}),
    Call("POST /v1/destroyed/undelete", "modify", {"ids": ["<destroyed>"]}),
    Call("POST /v1/destroyed/erase", "destroy", {"folder": "<folder>"}),
    Call("POST /v1/destroyed/erase", "destroy", {"ids": ["<destroyed>"]}),
    Call("GET /v1/changes?since=<state>", "read", or_else=(410,)),
    Call("GET /v1/events", "read"),
    Call("GET /v1/webhooks", "read"),
    Call("POST /v1/webhooks", "read modify", IDLE_WEBHOOK),
    Call("GET /v1/webhooks/<webhook>", "read"),
    Call("GET /v1/webhooks/<webhook>/attempts", "read"),
    Call("PATCH /v1/webhooks/<webhook>", "read modify", {"summaries": True}),
    Call("DELETE /v1/webhooks/<webhook>", "read modify"),
    Call("GET /v1/addresses", "read"),
    Call("GET /v1/scripts", "read"),
    Call("POST /v1/scripts/check", "read", {"source": "keep;"}),
    Call("GET /v1/scripts/<script>", "read"),
    Call("PUT /v1/scripts/new", "modify send destroy", {"source": "keep;"}),
    Call("PATCH /v1/scripts/<script>", "modify send destroy", {"active": False}),
    Call("DELETE /v1/scripts/<script>", "modify send destroy"),
    Call("POST /v1/uploads", "send", b"a file"),
    Call("POST /v1/plain-text", "send", {"html": "Words"}),
    *writing("POST /v1/drafts"),
    Call("GET /v1/drafts/<draft>", "read"),
    *writing("PUT /v1/drafts/<draft>"),
    Call("DELETE /v1/drafts/<draft>", "send"),
    *writing("POST /v1/send"),
    Call("POST /v1/send", "send", {"draft_id": "<draft>"}),
    Call("POST /v1/send/raw", "send", "From: <address>\nTo: <self>\n\nHi.", or_else=(403,)),
    Call("GET /v1/snoozed", "read"),
    Call("POST /v1/snoozed", "modify", {"ids": ["<message>"], "until": after(YEAR)}),
    Call("POST /v1/snoozed/wake", "modify", {"thread_ids": ["<thread>"]}),
    Call("POST /v1/snoozed/cancel", "modify", {"ids": ["<message>"]}),
    Call("GET /v1/scheduled", "read"),
    Call("GET /v1/scheduled/<scheduled>", "read"),
    Call("PATCH /v1/scheduled/<scheduled>", "send", {"send_at": after(YEAR)}),
    Call("POST /v1/scheduled/<scheduled>/cancel", "send"),
    Call("POST /v1/scheduled/<scheduled>/send", "send"),
    Call("GET /v1/export?folder=<folder>", "read"),
    Call("GET /v1/export/zip?folder=<folder>", "read"),
    Call("GET /v1/imports", "read"),
    Call("PUT /v1/imports/<import>/parts/0", IMPORTING, b"\n"),
    Call("POST /v1/imports/<import>/start", IMPORTING),
    Call("POST /v1/imports/<import>/cancel", IMPORTING),
    Call("POST /v1/imports", IMPORTING, ONE_BYTE | {"folder": "<box>"}),
    Call("GET /v1/admin/accounts", "admin"),
    Call("POST /v1/admin/accounts", "admin", {"address": "<unused>"}),
    Call("GET /v1/admin/accounts/<self>", "admin"),
    Call("PATCH /v1/admin/accounts/<self>", "admin", {"quota": 1}),
    Call("DELETE /v1/admin/accounts/<self>", "admin"),
    Call("POST /v1/admin/accounts/<self>/rename", "admin", {"address": "<unused>"}),
    Call("POST /v1/admin/accounts/<self>/aliases", "admin", {"alias": "<unused>"}),
    Call("DELETE /v1/admin/accounts/<self>/aliases/<alias>", "admin"),
    Call("GET /v1/admin/accounts/<self>/tokens", "admin"),
    Call("POST /v1/admin/accounts/<self>/tokens", "admin", {}),
    Call("DELETE /v1/admin/accounts/<self>/tokens", "admin"),
    Call("DELETE /v1/admin/accounts/<self>/tokens/<token>", "admin"),
    Call("GET /v1/admin/accounts/<self>/app-passwords", "admin"),
    Call("DELETE /v1/admin/accounts/<self>/app-passwords/<app_password>", "admin"),
    Call("GET /v1/admin/accounts/<self>/sign-ins", "admin"),
    Call("DELETE /v1/admin/accounts/<self>/sign-ins/<sign_in>", "admin"),
    Call("DELETE /v1/admin/accounts/<self>/factors", "admin"),
    Call("GET /v1/admin/accounts/<self>/link", "admin"),
    Call("POST /v1/admin/accounts/<self>/link", "admin", {}),
    Call("DELETE /v1/admin/accounts/<self>/link", "admin"),
    Call("GET /v1/admin/me", "admin"),
    Call("GET /v1/admin/accounts?domain=<domain>", "admin"),
    Call("GET /v1/admin/domains", "admin"),
    Call("POST /v1/admin/domains", "admin", {"name": "new.<domain>", "alias_of": "<domain>"}),
    Call("GET /v1/admin/domains/<domain>", "admin"),
    Call("PATCH /v1/admin/domains/<domain>", "admin", {"catch_all": "<self>"}),
    Call("PATCH /v1/admin/domains/<domain>", "admin", {"max_accounts": 9}),
    Call("DELETE /v1/admin/domains/<vacant>", "admin"),
    Call("GET /v1/admin/domains/<domain>/aliases", "admin"),
    Call("PUT /v1/admin/domains/<domain>/admins/<self>", "admin"),
    Call("DELETE /v1/admin/domains/<vacant>/admins/<self>", "admin"),
    Call("GET /v1/admin/outbox", "admin"),
    Call("POST /v1/admin/accounts/<self>/outbox/<waiting>/retry", "admin"),
    Call("POST /v1/admin/accounts/<self>/outbox/<held>/release", "admin"),
    Call("POST /v1/admin/accounts/<self>/outbox/<waiting>/cancel", "admin"),
    Call("GET /v1/admin/groups?domain=<domain>", "admin"),
    Call("GET /v1/admin/groups/<group>", "admin"),
    Call("PUT /v1/admin/groups/<unused>", "admin", {"members": ["out@example.org"]}),
    Call("DELETE /v1/admin/groups/<group>", "admin"),
    Call("GET /v1/admin/accounts/<self>/forward", "admin"),
    Call("PUT /v1/admin/accounts/<self>/forward", "admin", {"to": ["out@example.org"]}),
    Call("DELETE /v1/admin/accounts/<self>/forward", "admin"),
    Call("GET /v1/admin/accounts/<self>/shares", "admin"),
    Call("PUT /v1/admin/accounts/<self>/shares/<delegate>", "admin", {"rights": "send"}),
    Call("DELETE /v1/admin/accounts/<self>/shares/<delegate>", "admin"),
    Call("GET /v1/admin/domains/<domain>/dns", "admin"),
    Call("GET /v1/admin/domains/<domain>/sso", "admin"),
    Call("PUT /v1/admin/domains/<domain>/sso", "admin", IDLE_PROVIDER),
    Call("DELETE /v1/admin/domains/<domain>/sso", "admin"),
    Call("GET /v1/admin/audit", "admin"),
    Call("GET /v1/admin/accounts/<self>/destroyed", "admin"),
    Call("POST /v1/admin/accounts/<self>/destroyed/undelete", "admin", {"folder": "<folder>"}),
    Call("POST /v1/admin/accounts/<self>/destroyed/erase", "admin", {"folder": "<folder>"}),
    Call("GET /v1/admin/accounts/<self>/destroyed/tasks/<erasure>", "admin"),
]
# A file's id only says where it is in its message, and the operator reaches every domain.
NOT_IDS = {"code", "self", "unused", "file", "domain", "vacant", "group", "delegate"}
ENDLESS = "GET /v1/events"
# These succeed only with an identity provider, which `tests/oidc/` has.
BY_PROVIDER = {"POST /v1/sessions/current/sso/start", "POST /v1/sessions/current/sso"}
# And these only with a passkey, which `tests/sign_in/test_passkeys.py` has.
BY_PASSKEY = {
    "POST /v1/factors/passkeys",
    "POST /v1/sessions/current/passkey/options",
    "POST /v1/sessions/current/passkey",
}


def described():
    paths = create_app(None).openapi()["paths"]
    return {f"{verb.upper()} {path}": paths[path][verb] for path in paths for verb in paths[path]}


async def furnished(site, word):
    """A person with one of everything. Two of them differ in `word`, and in no number."""
    me = await site.person(fresh_address(), password=PASSWORD, signature=word)
    admin, vacant = site.client(ADMIN_TOKEN), fresh_domain()
    await admin.post("/v1/admin/domains", json={"name": vacant})
    await admin.put(f"/v1/admin/domains/{vacant}/admins/{me.account.id}")
    address, alias = me.account.address, await hosted_address(site.worker.engine)
    await admin.post(f"/v1/admin/accounts/{address}/aliases", json={"alias": alias})
    await admin.post(f"/v1/admin/accounts/{address}/link", json={})
    group = await forwards.set_group(site.worker.engine, f"all@{me.account.domain}", [address])
    delegate = await lifecycle.create(site.worker.engine, f"deputy@{me.account.domain}")
    await shares.grant(site.worker.engine, me.account, delegate, shares.Rights.READ)
    folder, box = await me.make("folder", word), await me.make("folder", "Box")
    tag = await me.make("tag", word)
    headers = {"Content_Type": "text/plain", "Content_Disposition": f"attachment; filename={word}"}
    headers["Message_ID"] = f"<{word}@example.org>"
    headers["List_Unsubscribe"] = f"<mailto:{group.address}>"
    message = await me.add(
        letter(word, sender=f"{word}@example.org", body=word, **headers), folder=folder
    )
    await me.change(message["id"], add_tags=[tag])
    draft = await me.post("/v1/drafts", {"to": [{"email": address}], "subject": word})
    await me.http.put(f"/v1/scripts/{word}", json={"source": f"# {word}\n"})
    upload = await me.http.post("/v1/uploads", content=word)
    erasure = (await me.post("/v1/destroyed/erase", {"all": True}))["task"]
    task = (await me.post("/v1/batch", {"select": {"in": "spam", "q": "word"}, **SEEN}))["task"]
    await me.finished(task)
    await me.finished(erasure)
    destroyed = (await me.add(letter(word), folder=box))["id"]
    await me.delete(f"/v1/messages/{destroyed}")
    rule = await me.post("/v1/rules", {"q": word, "enabled": False, "actions": {"seen": True}})
    later = await scheduled(me, to=[{"email": address}], subject=word)
    webhook = await me.post("/v1/webhooks", IDLE_WEBHOOK | {"url": f"https://localhost/{word}"})
    _, app = await app_passwords.make(site.worker.engine, me.account, name=word, by_operator=True)
    password = Password(me.account.id, me.account.password_hash)
    noted = await history.note(site.worker.engine, password, "imap", "192.0.2.7")
    upload_of_mail = (await me.post("/v1/imports", ONE_BYTE))["id"]
    await me.http.put(f"/v1/imports/{upload_of_mail}/parts/0", content=b"\n")
    page = await me.get("/v1/messages", limit=1)
    return me, {
        "self": address,
        "address": address,
        "alias": alias,
        "domain": me.account.domain,
        "vacant": vacant,
        "group": group.address,
        "delegate": delegate.address,
        "unused": await hosted_address(site.worker.engine),
        "token": tokens.id_of(me.token),
        "app_password": app.id,
        "sign_in": noted.sign_in.id,
        "code": "000000",
        "factor": new_id(),
        "folder": folder,
        "box": box,
        "tag": tag,
        "message": message["id"],
        "invitation": (await me.add(invitation(word, organizer=delegate.address)))["id"],
        "thread": message["thread_id"],
        "file": (await me.get(f"/v1/messages/{message['id']}"))["attachments"][0]["id"],
        "draft": draft["id"],
        "script": word,
        "upload": upload.json()["id"],
        "import": upload_of_mail,
        "task": task,
        "rule": rule["id"],
        "waiting": await queued(site.store_of(me), address, copy=destroyed),
        "scheduled": later["id"],
        "held": await queued(site.store_of(me), address, held=True),
        "webhook": webhook["id"],
        "erasure": erasure,
        "destroyed": destroyed,
        "cursor": page["next"],
        "state": page["state"],
    }


async def client_with(site, person, scopes):
    secret, _ = await tokens.issue(site.worker.engine, person.account, scopes=scopes)
    return site.client(secret)

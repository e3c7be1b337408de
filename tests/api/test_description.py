"""Schemathesis sends what the OpenAPI description allows, and what it forbids."""

import asyncio
import subprocess
import sys
from email.message import EmailMessage

import pytest

from mailstore.admin.checking.checker import check
from mailstore.engines.connect import open_engine
from mailstore.mail.storage.worker import AccountStore, Worker
from tests.support.accounts import PASSWORD
from tests.support.api import Person, new_account
from tests.support.rigs import fill
from tests.support.servers import environment, serving

ADMIN_TOKEN = "an admin token for this test alone"
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
# One never ends, others could end the session that the test uses, and a webhook or an
# identity provider would be called at whatever host was made up.
LEFT_OUT = "^/v1/(webhooks|admin/.*/sso|events|sessions/current|account/password|tokens/.id.)$"
HOOKS = """
import schemathesis

schemathesis.serializer.alias("message/rfc822", "application/octet-stream")
"""
# Ids that exist, so that requests get past the look-up.
CONFIGURATION = """
headers = {{ Authorization = "Bearer {session}" }}

[[operations]]
include-path-regex = "^/v1/admin/"
headers = {{ Authorization = "Bearer {admin}" }}
parameters = {{ "path.account" = "{bystander}" }}

[[operations]]
include-name-regex = "^(GET|PATCH) /v1/messages/"
parameters = {{ "path.id" = "{id}", "path.attachment_id" = "{attachment}" }}

[[operations]]
include-name = "GET /v1/threads/{{id}}"
parameters = {{ "path.id" = "{thread_id}" }}

[[operations]]
include-name = "PATCH /v1/collections/{{id}}"
parameters = {{ "path.id" = "{folder}" }}

[[operations]]
include-name-regex = "^(GET|PUT) /v1/drafts/"
parameters = {{ "path.id" = "{draft}" }}

[[operations]]
include-name = "GET /v1/tasks/{{id}}"
parameters = {{ "path.id" = "{task}" }}

[[operations]]
include-name = "GET /v1/changes"
parameters = {{ "query.since" = "{state}" }}
"""


@pytest.fixture
async def worker(own_store_url):
    worker = Worker(await open_engine(own_store_url))
    yield worker
    await worker.close()


async def furnish(me):
    mail = EmailMessage()
    mail.set_content("<p>Hello", "html")
    mail.add_attachment(b"%PDF", "application", "pdf", filename="a.pdf")
    state = (await me.get("/v1/collections"))["state"]
    full = await me.get(f"/v1/messages/{(await me.add(bytes(mail)))['id']}")
    signed_in = await me.post("/v1/sessions", {"address": me.account.address, "password": PASSWORD})
    selection = {"select": {"in": "inbox"}, "change": {"seen": True}}
    return full | {
        "task": (await me.post("/v1/batch", selection))["task"],
        "draft": (await me.post("/v1/drafts", {"subject": "Later"}))["id"],
        "state": state,
        "attachment": full["attachments"][0]["id"],
        "folder": await me.make("folder", "Work"),
        "session": signed_in["token"],
    }


@pytest.mark.slow
async def test_no_request_gets_a_500_or_an_answer_unlike_the_description(
    own_store_url, worker, tmp_path
):
    account, token = await new_account(worker.engine, password=PASSWORD)
    bystander, _ = await new_account(worker.engine)
    await fill(AccountStore(worker, account.id), 20, thread_size=3)
    # The embedded store gets the long, systematic phase: it probes validation, which is shared.
    phases = "fuzzing" if own_store_url.startswith("cassandra:") else "coverage,fuzzing"
    async with (
        serving(own_store_url, env={"MAILSTORE_ADMIN_TOKEN": ADMIN_TOKEN}) as server,
        server.client(token) as http,
    ):
        known = await furnish(Person(account, token, http))
        (tmp_path / "hooks.py").write_text(HOOKS)
        (tmp_path / "schemathesis.toml").write_text(
            CONFIGURATION.format(admin=ADMIN_TOKEN, bystander=bystander.id, **known)
        )
        done = await asyncio.to_thread(
            subprocess.run,
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
                *("--seed", "1", "--max-examples", "4", "--phases", phases, "--no-shrink"),
                *("--checks", ",".join(CHECKS), "--exclude-path-regex", LEFT_OUT),
                *("--suppress-health-check", "all", "--generation-database", "none"),
                *("--request-timeout", "60", "--max-redirects", "0"),
            ],
            cwd=tmp_path,
            env=environment({"no_proxy": "*", "SCHEMATHESIS_HOOKS": "hooks"}),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "Fuzzing" in done.stdout
        async with server.client(known["session"]) as session:
            assert (await session.get("/v1/tokens")).is_success
    assert (await check(AccountStore(worker, account.id))).differences == []

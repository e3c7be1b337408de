import json
import logging

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from mailstore.engines.connect import open_engine
from mailstore.server.logs import JsonLines
from mailstore.server.settings import MailSettings
from tests.support.api import letter, new_account, problem_of, running_site
from tests.support.faults import FaultyEngine
from tests.support.post import Relay, hours_ago
from tests.support.servers import eventually, free_port, serving


@pytest.fixture
async def store_and_token(tmp_path):
    engine = await open_engine(store := str(tmp_path / "store"))
    _, token = await new_account(engine)
    await engine.close()
    return store, token


def total(text, name, **labels):
    return sum(
        sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
async def test_metrics_add_up_over_workers_and_are_not_public(store_and_token, workers):
    (store, token), listener = store_and_token, f"127.0.0.1:{free_port()}"
    async with serving(store, "--workers", workers, "--metrics", listener) as server:
        for _ in range(20):
            async with server.client(token) as http:  # a new connection may find another worker
                id = (await http.post("/v1/messages", content=letter())).json()["id"]
                for _ in range(2):
                    await http.get(f"/v1/messages/{id}")
                assert (await http.get("/metrics")).status_code == 404
        async with httpx.AsyncClient(trust_env=False) as scraper:
            text = (await scraper.get(f"http://{listener}/metrics")).text

    read = {"route": "/v1/messages/{id}", "method": "GET", "status": "200"}
    assert total(text, "mailstore_request_seconds_count", **read) == 40
    assert total(text, "mailstore_commits_total") == 20
    assert total(text, "mailstore_cache_lookups_total", level="memory", result="hit") >= 20
    assert total(text, "mailstore_store_call_seconds_count", call="apply") >= 20
    assert id not in text


@pytest.mark.slow
async def test_log_names_each_request_and_holds_no_mail_or_token(store_and_token, capfd):
    store, token = store_and_token
    async with serving(store, "--log-requests") as server, server.client(token) as http:
        await http.post("/v1/messages", content=letter("Confidential"))
        found = await http.get("/v1/messages", params={"q": "confidential"})

    log = capfd.readouterr().err
    (line,) = [
        line
        for line in map(json.loads, log.splitlines())
        if line.get("request_id") == found.headers["x-request-id"]
    ]
    assert (line["method"], line["route"], line["status"]) == ("GET", "/v1/messages", 200)
    assert "confidential" not in log.lower()
    assert token not in log


@pytest.mark.slow
async def test_stuck_and_refused_mail_shows_in_the_metrics_and_the_log(tmp_path, capfd):
    engine = await open_engine(store := str(tmp_path / "store"))
    refusals = {"late@x.test": "451 4.7.1 Later", "gone@x.test": "550 5.1.1 <gone@x.test> unknown"}
    listener = f"127.0.0.1:{free_port()}"
    async with Relay(refusals=refusals).running() as relay:
        async with running_site(engine, mail=MailSettings(relay=relay.url)) as site:
            me = await site.person()
            with hours_ago(2):
                await me.post("/v1/send", {"to": [{"email": "late@x.test"}]})
        await engine.close()

        async def counts_both():
            text = (await scraper.get(f"http://{listener}/metrics")).text
            was_tried = total(text, "mailstore_outbox_recipients_total", outcome="failed")
            waiting = total(text, "mailstore_outbox_messages", status="waiting")
            return was_tried and waiting == 2 and text

        async with (
            serving(store, "--workers", 2, "--metrics", listener, "--relay", relay.url) as server,
            server.client(me.token) as http,
            httpx.AsyncClient(trust_env=False) as scraper,
        ):
            await http.post("/v1/send", json={"to": [{"email": email} for email in refusals]})
            text = await eventually(counts_both)

    assert total(text, "mailstore_outbox_oldest_seconds") // 3600 == 2
    assert total(text, "mailstore_outbox_recipients_total", outcome="failed") == 1
    assert total(text, "mailstore_outbox_recipients_total", outcome="deferred") >= 1
    log = capfd.readouterr().err
    assert "Outgoing mail failed. The relay answered: 550 5.1.1" in log
    assert "oldest_seconds" in log
    assert '"recipient":"gone@x.test"' in log
    assert "<gone@x.test> unknown" not in log


async def test_crash_is_a_problem_document_and_is_logged_without_its_message(engine, caplog):
    class Crashing(FaultyEngine):
        async def slice(self, table, *args, **options):
            if table.name == "collections" and self.failed:
                raise ValueError("text of a private message")
            return await self.engine.slice(table, *args, **options)

    async with running_site(crashing := Crashing(engine)) as site:
        me = await site.person()
        crashing.failed = True
        answer = await me.http.get("/v1/collections")
        crashing.failed = False

    assert problem_of(answer) == (500, "internal_error")
    assert answer.headers["x-request-id"] in answer.json()["detail"]
    (record,) = [record for record in caplog.records if record.levelno == logging.ERROR]
    line = JsonLines().format(record)
    assert json.loads(line)["error"] == "ValueError"
    assert "private" not in line + answer.text

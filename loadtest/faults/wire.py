"""Reads and writes as requests, and what their answers mean."""

import smtplib
from base64 import encodebytes
from random import Random
from typing import Any

import httpx

from loadtest.faults import servers
from loadtest.faults.history import Answer, Deed, Outcome, Row, Write
from loadtest.harness.rig import Account
from mailstore.mail.model.chunks import CHUNK_BYTES

PAGE = 500  # the longest there is; an account stays below it, so one read sees everything
TIMEOUT_SECONDS = 8

_LARGE_BYTES = CHUNK_BYTES
_FLAGS = (Deed.SEEN, Deed.STARRED, Deed.ANSWERED)
_TRY_LATER = (421, 451)  # a server that is stopping, and a store that is away
_CODES = {
    "unavailable": Outcome.REFUSED,
    "outcome_unknown": Outcome.UNKNOWN,
    "not_found": Outcome.NOT_FOUND,
}


def url(server: int, path: str) -> str:
    return f"http://127.0.0.1:{servers.http_port(server)}{path}"


def headers(account: Account, level: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {account.token}", "Mailstore-Consistency": level}


def read(http: httpx.Client, server: int, headers: dict[str, str]) -> Answer:
    answer = _ask(http, "GET", url(server, f"/v1/messages?limit={PAGE}"), headers)
    if answer.outcome is Outcome.NOT_FOUND:
        return Answer(Outcome.UNEXPECTED, answer.text)
    return answer


def write(
    http: httpx.Client, server: int, headers: dict[str, str], write: Write, id: str | None
) -> Answer:
    if write.deed is Deed.ADDED:
        return _ask(http, "POST", url(server, "/v1/messages"), headers, content=letter(write))
    message = url(server, f"/v1/messages/{id}")
    if write.deed is Deed.DESTROYED:
        return _ask(http, "DELETE", message, headers)
    change = {"folder": "archive"} if write.deed is Deed.ARCHIVED else {write.deed.value: True}
    return _ask(http, "PATCH", message, headers, json=change)


def deliver(server: int, account: Account, write: Write) -> Answer:
    return hand_over(server, "ann@example.org", account.address, letter(write))


def hand_over(server: int, sender: str, recipient: str, raw: bytes) -> Answer:
    """A 451 after the data stands for both of REST's 503s, so it promises nothing."""
    try:
        lmtp = smtplib.LMTP("127.0.0.1", servers.lmtp_port(server), "test", timeout=TIMEOUT_SECONDS)
    except OSError as error:
        return Answer(Outcome.UNSENT, repr(error))
    try:
        lmtp.sendmail(sender, [recipient], raw)
    except smtplib.SMTPRecipientsRefused as error:
        code, _ = error.recipients[recipient]
        return Answer(Outcome.REFUSED if code in _TRY_LATER else Outcome.UNEXPECTED, repr(error))
    except smtplib.SMTPResponseException as error:
        return Answer(Outcome.UNKNOWN if error.smtp_code < 452 else Outcome.UNEXPECTED, repr(error))
    except OSError as error:
        return Answer(Outcome.UNKNOWN, repr(error))
    finally:
        lmtp.close()
    return Answer(Outcome.PARKED if server == servers.PARKING else Outcome.DONE, "250")


def _ask(http: httpx.Client, method: str, url: str, headers: dict[str, str], **body: Any) -> Answer:
    try:
        response = http.request(method, url, headers=headers, **body)
    except httpx.ConnectError as error:
        return Answer(Outcome.UNSENT, repr(error))
    except httpx.TransportError as error:
        return Answer(Outcome.UNKNOWN, repr(error))
    status = str(response.status_code)
    if not response.is_success:
        is_problem = "json" in response.headers.get("Content-Type", "")
        outcome = _CODES.get(response.json()["code"]) if is_problem else None
        return Answer(outcome or Outcome.UNEXPECTED, f"{status} {response.text}")
    if response.status_code == 202:
        return Answer(Outcome.PARKED, status, task=response.json()["task"])
    summaries = []
    if response.content:
        content = response.json()
        summaries = content.get("items", [content])
    state = response.headers["Mailstore-State"]
    return Answer(Outcome.DONE, status, state, tuple(map(_row, summaries)))


def _row(summary: dict[str, Any]) -> Row:
    deeds = [Deed.ADDED, *(flag for flag in _FLAGS if summary[flag])]
    if summary["folder"] == "archive":
        deeds.append(Deed.ARCHIVED)
    return Row(summary["id"], summary["subject"], tuple(deeds))


def letter(write: Write) -> bytes:
    """No two have one text. One in twenty is large enough to be stored in several chunks."""
    random = Random(write.subject)
    noise = random.randbytes(_LARGE_BYTES if random.random() < 0.05 else 40)
    head = f"From: ann@example.org\r\nSubject: {write.subject}\r\n\r\n"
    return head.encode() + encodebytes(noise).replace(b"\n", b"\r\n")

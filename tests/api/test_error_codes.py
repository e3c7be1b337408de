"""The codes in the OpenAPI description. `Site.client` holds every other test's answers to them."""

import re
from pathlib import Path

import pytest

from mailstore.errors import OverQuota
from mailstore.service import own_account
from tests.support.error_codes import codes_by_route
from tests.support.stores import embedded_only


def test_the_description_and_the_manual_know_the_same_codes():
    manual = (Path(__file__).parents[2] / "docs/errors.md").read_text()
    listed = {(int(status), code) for code, status in re.findall(r"\| `(\w+)` \| (\d+) ", manual)}
    of_no_route = {(405, "method_not_allowed")}
    assert set().union(*codes_by_route().values()) == listed - of_no_route


@pytest.mark.parametrize(
    ("code", "has", "lacks"),
    [
        ("over_quota", "POST /v1/messages", "PATCH /v1/messages/{id}"),
        ("rate_limited", "POST /v1/send", "POST /v1/drafts"),
        ("anchor_not_found", "GET /v1/threads", "GET /v1/threads/{id}"),
        ("range_not_satisfiable", "GET /v1/messages/{id}/raw", "GET /v1/messages/{id}"),
        ("conflict", "PUT /v1/drafts/{id}", "GET /v1/drafts/{id}"),
        ("unauthorized", "POST /v1/sessions", "GET /readyz"),
    ],
)
def test_a_route_names_only_the_codes_that_it_can_give(code, has, lacks):
    assert code in {code for _, code in codes_by_route()[has]}
    assert code not in {code for _, code in codes_by_route()[lacks]}


@embedded_only
async def test_an_error_that_its_route_does_not_describe_fails_the_test(me, monkeypatch):
    async def full(*_):
        raise OverQuota("The mailbox is full.")

    monkeypatch.setattr(own_account, "describe", full)
    with pytest.raises(AssertionError, match="GET /v1/account answered over_quota"):
        await me.http.get("/v1/account")

"""The server writes the plain part of HTML, on request."""

HTML = '<ul><li><a href="https://example.org/plan">The plan</a></li></ul>'
TEXT = "- The plan <https://example.org/plan>"


async def test_the_plain_part_is_made_only_on_request(me):
    async def saved(**fields):
        draft = await me.post("/v1/drafts", {"html": HTML, **fields})
        raw = await me.http.get(f"/v1/messages/{draft['message']['id']}/raw")
        return raw.text

    assert TEXT in await saved(derive_text=True)
    assert "text/plain" not in await saved()
    assert await me.post("/v1/plain-text", {"html": HTML}) == {"text": TEXT}
    for fields in ({}, {"html": HTML, "text": "Mine"}):
        refused = await me.http.post("/v1/drafts", json={"derive_text": True, **fields})
        assert refused.json()["code"] == "invalid_request"

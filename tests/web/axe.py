"""Checks accessibility with axe."""

from pathlib import Path

import pytest

_SOURCE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
# A frame holds a stranger's document, in which no script can run.
_VIOLATIONS = """async () => (await axe.run({iframes: false})).violations
    .flatMap(({id, nodes}) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))"""


async def violations(page):
    if not _SOURCE.exists():
        pytest.skip("axe-core is missing: npm install")
    if not await page.evaluate("'axe' in window"):
        await page.evaluate(_SOURCE.read_text())
    return await page.evaluate(_VIOLATIONS)

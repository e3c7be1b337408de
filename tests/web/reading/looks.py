"""The two screens on which each test runs, and what must hold on both."""

import pytest

from tests.web.axe import violations
from tests.web.tab import DESKTOP, PHONE

NARROW = PHONE | {"viewport": {"width": 320, "height": 640}, "color_scheme": "dark"}
on_both_screens = pytest.mark.parametrize("screen", [DESKTOP, NARROW], ids=["desktop", "phone"])

CLIPPED = """() => [...document.querySelectorAll("article *, dialog *")]
    .filter((element) => element.checkVisibility() && !element.closest(".name, summary"))
    .filter((element) => element.getBoundingClientRect().right > innerWidth + 0.5)
    .map((element) => element.outerHTML)"""


async def audit(tab):
    assert await tab.page.evaluate(CLIPPED) == []
    assert await violations(tab.page) == []


async def choose(tab, item):
    await tab.button("More for this message").press("Enter")
    await tab.page.get_by_role("menuitem", name=item, exact=True).press("Enter")

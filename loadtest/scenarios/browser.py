"""Actions in the browser client, timed from the click to the paint."""

import random
import statistics
from collections import defaultdict
from itertools import cycle, islice

from playwright.async_api import Browser, Page

from loadtest.harness.chromium import chromium, sign_in

SORTS = ("sender", "subject", "size", "recipient", "date")
WARM_UP = 10

# Timed inside the page: from the event to the end of the first frame that has every row.
_WATCH = """(sort) => {
  const list = document.querySelector(".list");
  const complete = () =>
    (!sort || list.dataset.sort === sort) && !list.querySelector(".pending, [aria-busy=true]");
  window.painted = new Promise((resolve) => {
    const frame = (start) => requestAnimationFrame(() => {
      if (complete()) setTimeout(() => resolve(performance.now() - start));
      else frame(start);
    });
    addEventListener(sort ? "click" : "pointerdown", () => frame(performance.now()), {
      once: true,
      capture: true,
    });
  });
}"""


async def jump(page: Page, share: float) -> float:
    """A press on the scroll bar's track."""
    rail = await page.get_by_role("scrollbar").bounding_box()
    assert rail is not None
    await page.evaluate(_WATCH, None)
    await page.mouse.click(rail["x"] + rail["width"] - 8, rail["y"] + share * rail["height"])
    return float(await page.evaluate("painted"))


async def resort(page: Page, sort: str) -> float:
    """A click on a column, with a row selected that has to keep its place."""
    await page.keyboard.press("j")
    await page.evaluate(_WATCH, sort)
    await page.locator(f".columns [data-key={sort}]").click()
    return float(await page.evaluate("painted"))


async def signed_in(browser: Browser, url: str, address: str, password: str) -> Page:
    page = await browser.new_page(viewport={"width": 1440, "height": 860})
    await page.goto(url)
    await sign_in(page, address, password)
    return page


async def measure(url: str, logins: list[tuple[str, str]], samples: int) -> dict[str, list[float]]:
    """The median of each action in each mailbox. They take turns, so noise falls on all alike."""
    times: dict[tuple[str, Page], list[float]] = defaultdict(list)
    pick = random.Random(0).uniform
    async with chromium() as browser:
        pages = [await signed_in(browser, url, *login) for login in logins]
        for sort in islice(cycle(SORTS), WARM_UP + samples):
            shares = (pick(0, 0.3), pick(0.7, 1))
            for page in pages:
                # The second jump is always far, so no row of it is in the page already.
                await jump(page, shares[0])
                times["jump", page].append(await jump(page, shares[1]))
                times["re-sort", page].append(await resort(page, sort))
    return {
        action: [statistics.median(times[action, page][WARM_UP:]) for page in pages]
        for action in ("jump", "re-sort")
    }

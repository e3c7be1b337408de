"""Makes docs/screenshot.png from the demo: `python -m scripts.screenshot`.

It looks its best with Debian's fonts-inter, fonts-noto-core and fonts-noto-cjk.
"""

import asyncio
import tempfile
from pathlib import Path

import typer

from loadtest.harness import rig
from loadtest.harness.chromium import chromium, new_password, sign_in
from mailstore.cli.demo import ADDRESS

TARGET = Path(__file__).parents[1] / "docs/screenshot.png"
MESSAGES = 20_000


async def photograph(url: str, password: str) -> None:
    async with chromium() as browser:
        page = await browser.new_page(
            viewport={"width": 1440, "height": 860}, device_scale_factor=1.5, locale="en-US"
        )
        await page.goto(url)
        await sign_in(page, ADDRESS, password)
        await page.locator(".row", has=page.locator(".count", has_text="3")).first.click()
        for part in (".landmarks bdi", ".card:last-child :is(.text, iframe)"):
            await page.locator(part).first.wait_for()
        await page.mouse.move(0, 0)
        await page.screenshot(path=TARGET)


def main(messages: int = MESSAGES) -> None:
    with (
        tempfile.TemporaryDirectory() as store,
        rig.serving(store, "--demo-messages", str(messages)) as server,
    ):
        asyncio.run(photograph(server.url, new_password(store, ADDRESS)))


if __name__ == "__main__":
    typer.run(main)

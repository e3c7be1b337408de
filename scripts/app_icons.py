"""Draws the installed app's icons from `mailstore/web/icon.svg`: python -m scripts.app_icons"""

import asyncio
from pathlib import Path

from loadtest.harness.chromium import chromium

WEB = Path(__file__).parent.parent / "mailstore" / "web"

# A system cuts a maskable icon to its own shape, so the colour runs on past the drawing.
_BLEED = "background: #3457d5; padding: 10vw"
_ICONS = {"192": (192, ""), "512": (512, ""), "maskable": (512, _BLEED)}


async def draw(svg: str) -> None:
    async with chromium() as browser:
        for name, (size, style) in _ICONS.items():
            page = await browser.new_page(viewport={"width": size, "height": size})
            await page.set_content(f'<body style="margin: 0; {style}">{svg}')
            await page.screenshot(path=WEB / "icons" / f"{name}.png", omit_background=True)


if __name__ == "__main__":
    asyncio.run(draw((WEB / "icon.svg").read_text()))

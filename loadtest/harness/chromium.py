"""The system's Chromium, for the browser's benchmark, its tests and the screenshot."""

import secrets
import shutil
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from playwright.async_api import Browser, BrowserContext, Page, async_playwright

from loadtest.harness.rig import COMMAND, environment

INSTALL = "apt-get install chromium"

# Chromium heeds only the last list of these, so ours repeats what matters of Playwright's.
_DISABLED_FEATURES = [
    "AimEnabled",
    "AvoidCorsURLLoaderRestartOnRedirect",
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsUpgrades",
    "LensOverlay",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PreconnectToSearch",
    "SuppressFullscreenFromUnfocusedView",
    "ThirdPartyStoragePartitioning",
    # Each new context would load the address bar's pages, which cost more than the client does.
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "WebUIOmniboxPopup",
    # And it would start a process for a second site, which it never visits.
    "SpareRendererForSitePerProcess",
]

# Left to itself, Chromium calls its maker at every start.
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-proxy-server",
    f"--disable-features={','.join(_DISABLED_FEATURES)}",
]


@asynccontextmanager
async def chromium() -> AsyncIterator[Browser]:
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=_program(), args=_FLAGS) as browser,
    ):
        yield browser


@asynccontextmanager
async def chromium_with_profile(directory: Path) -> AsyncIterator[BrowserContext]:
    """The contexts of `chromium` are private windows, in which no app can be installed."""
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch_persistent_context(
            directory, executable_path=_program(), args=_FLAGS
        ) as context,
    ):
        yield context


def _program() -> str:
    if (path := shutil.which("chromium")) is None:
        raise SystemExit(f"chromium is missing: {INSTALL}")
    return path


async def sign_in(page: Page, address: str, password: str) -> None:
    """Fills in the form that the page shows, and waits for the list."""
    await page.get_by_label("Address").fill(address)
    await page.get_by_label("Password").fill(password)
    await page.keyboard.press("Enter")
    await page.locator("#rows[aria-busy=false]").wait_for(state="attached")


def new_password(store: str, address: str) -> str:
    password = secrets.token_urlsafe()
    command = [*COMMAND, "account", "set", address, "--password-stdin"]
    subprocess.run(
        command,
        env=environment(store),
        input=password,
        text=True,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return password

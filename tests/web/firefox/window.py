"""The system's Firefox, driven through its own protocol, Marionette. Every call here blocks."""

import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from marionette_driver import By, Wait, errors
from marionette_driver.marionette import Marionette

from tests.support.servers import PATIENCE

_PREFERENCES = {
    "marionette.port": 0,  # a free one, which Firefox writes into the profile
    # Left to itself, Firefox calls its maker. Without names it reaches only the server's address.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "intl.accept_languages": "en-US",
}
_ENVIRONMENT = {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}

_NOT_YET = (
    errors.NoSuchElementException,
    errors.StaleElementException,
    errors.ElementNotInteractableException,
    errors.ElementClickInterceptedException,
)

_FIND = """
const [selector, text] = arguments;
return [...document.querySelectorAll(selector)].find(
    (element) => element.checkVisibility() && element.textContent.includes(text),
);
"""
_COLLECT_ERRORS = """
window.errors = [];
addEventListener("error", ({ message }) => errors.push(message));
addEventListener("securitypolicyviolation", (event) => errors.push(event.violatedDirective));
addEventListener("unhandledrejection", (event) => {
    if (!event.defaultPrevented) errors.push(`${event.reason} ${event.reason?.stack}`);
});
"""


@dataclass
class Window:
    driver: Marionette

    def visit(self, url):
        self.driver.navigate(url)
        self.run(_COLLECT_ERRORS)

    def errors(self):
        """What the page has thrown, and what its policy has refused."""
        return self.run("return window.errors")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, arguments, sandbox=None)

    def until(self, condition, what=""):
        wait = Wait(self.driver, PATIENCE, interval=0.05, ignored_exceptions=_NOT_YET)
        return wait.until(lambda _: condition(), message=what)

    def find(self, selector, text=""):
        """Waits for a visible element that holds `text`."""
        return self.until(lambda: self.run(_FIND, selector, text), f"No {selector} with {text!r}")

    def gone(self, selector, text=""):
        self.until(lambda: not self.run(_FIND, selector, text), f"Still a {selector} with {text!r}")

    def click(self, selector, text=""):
        self.until(lambda: self.find(selector, text).click() or True, f"Cannot click {selector}")

    def type(self, keys, holding=None):
        """Into whatever has the focus."""
        sequence = self.driver.actions.sequence("key", "keyboard")
        if holding:
            sequence.key_down(holding).send_keys(keys).key_up(holding).perform()
        else:
            sequence.send_keys(keys).perform()

    def wheel(self, selector, pixels):
        sequence = self.driver.actions.sequence("wheel", "wheel")
        sequence.scroll(0, 0, 0, pixels, origin=self.find(selector)).perform()

    def drag(self, selector, pixels):
        sequence = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        sequence.pointer_move(0, 0, origin=self.find(selector)).pointer_down()
        sequence.pointer_move(0, pixels, origin="pointer").pointer_up().perform()

    def choose_file(self, selector, path):
        self.driver.find_element(By.CSS_SELECTOR, selector).send_keys(str(path))

    def settled(self):
        """Every row on screen is there."""
        self.find("#rows[aria-busy=false]")
        self.gone(".row.pending")


@contextmanager
def firefox(program, profile):
    profile.mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    environment = os.environ | _ENVIRONMENT | {"HOME": str(profile), "TZ": "UTC"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, **quiet) as process:
        try:
            announced = profile / "MarionetteActivePort"
            port = Wait(None, 4 * PATIENCE, ignored_exceptions=FileNotFoundError).until(
                lambda _: announced.read_text()
            )
            driver = Marionette("127.0.0.1", int(port))
            driver.start_session({"strictFileInteractability": False})  # file inputs are hidden
            try:
                driver.set_window_rect(width=1440, height=940)
                yield Window(driver)
            finally:
                driver.delete_session()
        finally:
            process.terminate()

"""Headless Chromium, for the tests of the pages that we write."""

import contextlib
import os
import shutil

import pytest

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-dev-shm-usage"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    # The pages are files, so no name needs looking up.
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
NAMES = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
]
MARKUP = "</pre></title></script><script>document.title='ran'</script><img src=x onerror=document.title='ran'>\"'&amp;"


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path, scheme="light", width=1200, height=800):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.get("about:blank")
        self.complaints()
        self.driver.get(path.as_uri())
        return self

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def shown(self, selector, expression="each.innerText"):
        """A JavaScript expression, for each element that matches and can be seen."""
        found = "[...document.querySelectorAll(arguments[0])].filter((each) => each.checkVisibility())"
        return self.driver.execute_script(f"return {found}.map((each) => {expression})", selector)

    def complaints(self):
        """What the console got since the last call: script errors, and whatever the page's policy blocked."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def brightness(self):
        """Of the background and of the text, from 0 to 255."""
        style = "getComputedStyle(each)"
        colours = self.shown("body", f"[{style}.backgroundColor, {style}.color]")[0]
        return [sum(map(int, colour.removeprefix("rgb(")[:-1].split(","))) / 3 for colour in colours]


@contextlib.contextmanager
def chromium(home):
    program = next(filter(None, map(shutil.which, [os.environ.get("CHROME_BIN", ""), *NAMES])), None)
    chromedriver = shutil.which("chromedriver")
    if not (program and chromedriver):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("needs Chromium and chromedriver on PATH (Debian: apt-get install chromium chromium-driver)")

    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Chromium does not start as root with its sandbox on.
    for flag in [*FLAGS, f"--user-data-dir={home / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    service = webdriver.ChromeService(chromedriver, env={"PATH": os.defpath, "HOME": str(home)})
    with webdriver.Chrome(options, service) as driver:
        yield Browser(driver)

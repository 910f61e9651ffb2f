"""A report's size, and how soon it can be used: python -m benchmarks.report RUN [RUN ...]

It needs playwright, and Chromium on the PATH. Each time is the median of five fresh openings.
"""

import shutil
import sys
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

OPENINGS = 5
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


def seconds(browser, file):
    """The time until the first session is drawn, and then that of a search through every turn."""
    with browser.new_page() as page:
        start = time.perf_counter()
        page.goto(file.resolve().as_uri())
        page.wait_for_selector("#explorer[data-ready]")
        ready = time.perf_counter()
        page.evaluate("location.hash = 'show=switch'")
        page.wait_for_selector("#search-bar")
        return ready - start, time.perf_counter() - ready


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        for run in sys.argv[1:]:
            file = Path(run) / "report.html"
            times = zip(*(seconds(browser, file) for _ in range(OPENINGS)), strict=True)
            ready, search = map(median, times)
            size = file.stat().st_size / 1e6
            print(f"{run}: {size:.1f} MB, usable in {ready:.2f} s, a search in {search:.2f} s")

import os
import shutil

import pytest

from tests.conftest import run
from tests.simulation import simulate

HOSTILE = [
    "<script>alert(1)</script>",
    "=1+1",
    "$x^$",
    "../x",
    "![a](b) | *c*",
    "不安 " + "long " * 40,
]
HOSTILE_SPEECH = " <img src=x onerror=alert(1) </script <!-- \u2028\n& \\"
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def hostile_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    turns = simulate(0, sessions=12, turns=40, signal=0.6)
    for column in ("labels", "gold"):
        turns[column] = turns[column].str.replace(
            r"T(\d)", lambda m: HOSTILE[int(m[1])].strip(), regex=True
        )
    turns["session"] = [f"{HOSTILE[session % 4]}{session}" for session in turns["session"]]
    turns["=group"] = turns.pop("group").map({"A": "</script><b>", "B": "@B"})
    turns["text"] = "=" + turns["text"] + HOSTILE_SPEECH
    turns.to_csv(folder / "talk.csv", index=False)
    return run(
        "train", folder / "run", folder / "talk.csv", "compare_by='=group'", "output.text=true"
    )


@pytest.fixture(scope="session")
def spoken_run(sample_run):
    """The sample's report, with its speech and every section."""
    settings = "output.text=true", "compare_by=approach", "time=session_number"
    return run("evaluate", sample_run.with_name("spoken"), sample_run, *settings)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        (pytest.fail if os.environ.get("TDT_NEEDS_BROWSER") else pytest.skip)("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def opened(browser):
    """Open a run's report. The test fails on any error, dialog or request that the page makes."""
    context, problems = browser.new_context(offline=True), []

    def opened(folder, address="", width=1280):
        page, file = context.new_page(), (folder / "report.html").as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on(
            "request", lambda sent: sent.url.startswith((file, "blob:")) or problems.append(sent)
        )
        page.goto(file + address)
        page.wait_for_selector("#explorer[data-ready]")
        return page

    yield opened
    context.close()
    assert problems == []

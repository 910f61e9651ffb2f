"""The report as a reader uses it, in Chromium."""

import io
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect

import tdt_torch as tdt
from tdt_torch.reporting.report import explorer
from tests.reporting.conftest import HOSTILE, HOSTILE_SPEECH
from tests.simulation import simulate

CURRENT_TURN = "#transcript [aria-current]"
CELLS = "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"


def table_of(folder, name):
    return pd.read_csv(folder / f"{name}.csv", keep_default_na=False)


def turns_of(folder, session):
    return table_of(folder, "turns").query("session_number == @session").set_index("turn")


def changes_in(turns):
    topics = turns.query("topic != 'Meaningless talk'")["topic"]
    return topics.index[topics != topics.shift()][1:]


def expect_turn(page, session, turn):
    expect(page.locator("#session-title")).to_contain_text(f"Session {session} ")
    expect(page.locator(CURRENT_TURN)).to_have_attribute("data-turn", str(turn))
    expect(page.locator(CURRENT_TURN)).to_be_in_viewport()


def pasted(page, into):
    """A new page, with the clipboard pasted into its one element."""
    editor = page.context.new_page()
    editor.set_content(into)
    editor.focus("body > *")
    editor.keyboard.press("ControlOrMeta+V")
    return editor


def downloaded(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path().read_text("utf-8-sig")


def test_the_turns_can_be_read_from_one_change_of_topic_to_the_next(opened, spoken_run):
    page, turns = opened(spoken_run, "#session=7"), turns_of(spoken_run, 7)
    assert page.locator("#transcript p").all_text_contents() == turns["text"].tolist()
    assert len(changes_in(turns)) > 0
    for turn in changes_in(turns):
        page.click("#next-change")
        expect_turn(page, 7, turn)
        expect(page.locator(f"{CURRENT_TURN} p")).to_have_text(turns["text"][turn])
        expect(page.locator(f"{CURRENT_TURN} header")).to_contain_text(turns["topic"][turn])
    expect(page.locator("#next-change")).to_be_disabled()
    timeline, transcript = (page.locator(at).bounding_box() for at in ("#timeline", "#transcript"))
    assert timeline["x"] + timeline["width"] < transcript["x"]

    # The address that the page has reached opens the same turn again.
    expect_turn(opened(spoken_run, "#" + page.url.partition("#")[2]), 7, turn)
    page.click("#timeline", position={"x": 2, "y": 30})
    expect_turn(page, 7, 1)


def test_without_speech_the_timeline_has_the_topics_of_turns_csv(opened, sample_run):
    page = opened(sample_run)
    expect(page.locator("#no-text")).to_contain_text("output.text=true")
    for session, turns in table_of(sample_run, "turns").groupby("session_number"):
        page.evaluate(f"location.hash = 'session={session}'")
        expect(page.locator("#session-title")).to_contain_text(f"Session {session} ")
        assert set(page.locator("#timeline .lane").all_text_contents()) == set(turns["topic"])
        said = page.locator("#transcript header span").all_text_contents()
        assert [topic.split(" · ")[0] for topic in said] == turns["topic"].tolist()
    assert page.locator("#transcript p").count() == 0


@pytest.mark.parametrize("direction", ["patient_to_counselor", "counselor_to_patient"])
def test_a_cell_has_the_count_of_transitions_csv_and_leads_to_its_turns(
    opened, spoken_run, direction
):
    page = opened(spoken_run)
    page.click(f"[aria-controls=panel-{direction}]")
    cells, counts = page.locator(f"#figure-{direction} a"), {}
    for title, count in cells.evaluate_all(
        "all => all.map(a => [...a.children].map(c => c.textContent).filter(Boolean))"
    ):
        source, target = (name.split(". ")[-1] for name in title.rpartition(":")[0].split(" → "))
        counts[source, target] = int(count)
    table = table_of(spoken_run, "transitions").query("direction == @direction")
    assert counts == table.set_index(["from_topic", "to_topic"])["count"].to_dict()

    at, (source, target) = next((at, pair) for at, pair in enumerate(counts) if len(set(pair)) == 2)
    cells.nth(at).click()
    expect(page.locator("#search-title")).to_contain_text(f": {counts[source, target]} turn")
    seen = set()
    for number in range(1, counts[source, target] + 1):
        expect(page.locator("#search-title")).to_contain_text(f"number {number}.")
        session = int(page.inner_text("#session-title").split()[1])
        turn = int(page.get_attribute(CURRENT_TURN, "data-turn"))
        pair = turns_of(spoken_run, session).loc[turn - 1 : turn]
        assert (pair["topic"].tolist(), "_to_".join(pair["role"])) == ([source, target], direction)
        seen.add((session, turn))
        page.click("#next-match")
    assert len(seen) == counts[source, target]


def test_every_linked_count_is_the_number_of_turns_that_it_finds(opened, tmp_path):
    turns = simulate(1, sessions=12, turns=40, signal=0.6)
    turns.loc[::13, "speaker"] = "other"
    turns.loc[::7, "speaker"] = "patient"
    transcripts = tdt.read_transcripts(turns)
    model = tdt.train(transcripts, tdt.load_settings("compare_by=group"))
    tdt.write_results(tdt.analyse(model, transcripts), tmp_path)
    pairs = opened(tmp_path).evaluate("""async () => {
      const study = await Study.read(), pairs = [];
      const counts = "td.number a, .sides a, #figure-changes a:has(rect)";
      for (const link of document.querySelectorAll(counts)) {
        const { search } = readAddress(link.getAttribute("href"));
        const written = parseInt((link.querySelector("text") ?? link).textContent);
        pairs.push([search.show, written, [...study.find(search).values()].flat().length]);
      }
      return pairs;
    }""")
    assert {kind for kind, _, _ in pairs} == {"topic", "stay", "switch", "followed"}
    assert [pair for pair in pairs if pair[1] != pair[2]] == []


def test_a_finding_and_a_topic_lead_to_their_turns_and_back(opened, spoken_run):
    page = opened(spoken_run)
    page.locator("#findings .turns").first.click()
    expect(page.locator("#search-title")).to_contain_text("in “")
    expect(page.locator(f"{CURRENT_TURN}.match")).to_be_in_viewport()
    topic = page.locator("#table-topics th a", has_text="Sleep")
    topic.click()
    count = (table_of(spoken_run, "turns")["topic"] == "Sleep").sum()
    expect(page.locator("#search-title")).to_contain_text(f"“Sleep”: {count} turns")
    page.click("#next-match")
    page.go_back()
    expect(topic).to_be_in_viewport()


def test_back_shows_the_earlier_session_under_its_own_title(opened, spoken_run):
    page, views = opened(spoken_run), []

    def view():
        return [page.inner_html(part) for part in ("#session-title", "#timeline", "#transcript")]

    for session in (7, 3):
        views.append((page.inner_text("#session-title"), view()))
        page.click(f"#session-list a[href='#session={session}']")
        expect_turn(page, session, 1)
    page.goto("about:blank")
    page.go_back()
    expect_turn(page, 3, 1)
    for title, earlier in reversed(views):
        page.go_back()
        expect(page.locator("#session-title")).to_have_text(title)
        assert view() == earlier


def test_the_sessions_can_be_searched_and_narrowed(opened, spoken_run):
    page, sessions = opened(spoken_run, "#sessions"), table_of(spoken_run, "sessions")
    listed = page.locator("#session-list a")
    page.select_option("#session-group", label="directive (10)")
    page.fill("#session-search", "sleep")
    wanted = sessions.query("approach == 'directive' and labels.str.contains('Sleep')")
    addresses = listed.evaluate_all("all => all.map(a => a.hash)")
    assert addresses == [f"#session={number}" for number in wanted["session_number"]]
    changes = len(changes_in(turns_of(spoken_run, wanted["session_number"].iloc[0])))
    expect(listed.first).to_contain_text(f"{changes} change")


def test_the_keyboard_reaches_a_cell_a_session_and_its_changes(opened, spoken_run):
    page, press = opened(spoken_run), lambda *keys: [page.keyboard.press(key) for key in keys]
    page.focus("[aria-controls=panel-difference_three_tone]")
    press("Tab", "ArrowDown")
    count = page.evaluate("document.activeElement.querySelector('text').textContent")
    assert page.evaluate("document.activeElement.textContent").startswith("2. ")
    press("Enter")
    expect(page.locator("#search-title")).to_contain_text(f": {count} turn")
    expect(page.locator("#timeline")).to_be_focused()

    page.goto(page.url.partition("#")[0] + "#session=1")
    expect_turn(page, 1, 1)
    page.focus("#session-search")
    press("7", "Enter")
    expect_turn(page, 7, 1)
    turns = turns_of(spoken_run, 7)
    press("n")
    expect_turn(page, 7, changes_in(turns)[0])
    press("ArrowRight")
    expect_turn(page, 7, changes_in(turns)[0] + 1)
    press("End", "p")
    expect_turn(page, 7, changes_in(turns)[-1])


@pytest.mark.parametrize("name", ["groups", "who_leads"])
def test_a_pasted_table_has_each_heading_over_its_own_numbers(opened, spoken_run, name):
    page, table = opened(spoken_run), table_of(spoken_run, name)
    column = "group" if name == "groups" else "role"
    leads = table.query("topic == 'All topics' and measure == 'lead'")
    page.click(f"#table-{name} [data-action=copy]")
    rich = pasted(page, "<div contenteditable></div>").locator("table").evaluate(CELLS)
    plain = pasted(page, "<textarea></textarea>").input_value("textarea")
    assert rich == [line.split("\t") for line in plain.splitlines()]
    page.bring_to_front()
    page.locator(f"#table-{name} table").select_text()
    page.keyboard.press("ControlOrMeta+C")
    by_hand = pasted(page, "<div contenteditable></div>").locator("table").evaluate(CELLS)

    for headings, *rows in (rich, by_hand):
        assert {len(row) for row in rows} == {len(headings)}
        row = next(row for row in rows if row[0].startswith(("Patient leads", "Leads")))
        for _, lead in leads.iterrows():
            at = next(
                at for at, text in enumerate(headings) if text.lower().startswith(lead[column])
            )
            assert row[at].endswith(f"{lead['count']} of {lead['out_of']}")


def test_every_table_and_figure_can_be_saved(opened, spoken_run):
    page = opened(spoken_run)
    for block, parts in (
        (".table", ["[data-action=copy]", "[data-action=csv]"]),
        ("figure", ["figcaption b", "[data-action=svg]"]),
    ):
        for part in parts:
            assert page.locator(f"{block}:not(:has({part}))").count() == 0
    assert page.locator("table:not(.table table), th:empty, td:empty").count() == 0
    saved = pd.read_csv(io.StringIO(downloaded(page, "#table-groups [data-action=csv]")))
    keys, whole = ["measure", "role", "topic", "group"], pd.read_csv(spoken_run / "groups.csv")
    assert (
        saved.set_index(keys)["estimate"]
        .sort_index()
        .equals(whole.set_index(keys)["estimate"].sort_index())
    )
    page.click("#recurrence-fold summary")
    for figure in ("#figure-changes", ".timeline", "#recurrence-fold"):
        drawing = ElementTree.fromstring(downloaded(page, f"{figure} [data-action=svg]"))
        tags = {element.tag.partition("}")[2] for element in drawing.iter()}
        assert {"svg", "text"} < tags <= {"svg", "text", "g", "rect", "path"}
    page.click("[data-action=passage]")
    assert "Ramage, D." in pasted(page, "<textarea></textarea>").input_value("textarea")


@pytest.mark.parametrize("which", ["spoken_run", "hostile_run"])
def test_a_phone_gets_a_page_of_its_width_with_legible_text_and_the_menu(opened, which, request):
    page = opened(request.getfixturevalue(which), "#show=switch", width=390)
    expect(page.locator(CURRENT_TURN)).to_be_in_viewport()
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    sizes = page.evaluate("""[...document.querySelectorAll("svg text")]
      .filter(text => text.checkVisibility())
      .map(text => [getComputedStyle(text).fontSize, text.ownerSVGElement.getScreenCTM().a])
      .map(([size, zoom]) => parseFloat(size) * zoom)""")
    assert page.locator("td:not([data-heading])").count() == 0
    assert len(sizes) > 100
    assert min(sizes) >= 9
    page.click("nav a[href='#methods']")
    expect(page.locator("nav a[aria-current]")).to_have_text("For the paper")
    expect(page.locator("nav a[aria-current]")).to_be_in_viewport()


def test_a_printed_report_has_every_matrix(opened, sample_run):
    page = opened(sample_run)
    matrices = page.locator(".tabs svg:visible")
    expect(matrices).to_have_count(1)
    page.emulate_media(media="print")
    expect(matrices).to_have_count(4)


def test_users_text_stays_text_on_the_page_and_in_what_leaves_it(opened, hostile_run):
    page = opened(hostile_run, "#show=topic&to=0&role=<img src=x>&group=0")
    expect(page.locator("#search-title")).to_contain_text("</script><b>")
    expect(page.locator(f"{CURRENT_TURN} p")).to_contain_text(HOSTILE_SPEECH)
    assert HOSTILE[0] in page.locator("#table-topics th a").all_text_contents()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)
    for name in ("topics", "groups"):
        page.bring_to_front()
        page.click(f"#table-{name} [data-action=copy]")
        editor = pasted(page, "<div contenteditable></div>")
        cells = [cell for row in editor.locator("table").evaluate(CELLS) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "@"))]
        assert any(HOSTILE[0] in cell for cell in cells)
    assert "'=1+1" in downloaded(page, "#table-topics [data-action=csv]")
    drawing = ElementTree.fromstring(downloaded(page, "#figure-shares [data-action=svg]"))
    assert HOSTILE[0] in drawing.itertext()


def test_long_sessions_are_read_in_parts_and_too_much_speech_is_stated(
    opened, tmp_path, monkeypatch
):
    turns = simulate(0, sessions=2, turns=1000, signal=0.6)
    monkeypatch.setattr(explorer, "MAX_SPEECH", int(0.8 * turns["text"].str.len().sum()))
    transcripts = tdt.read_transcripts(turns)
    model = tdt.train(transcripts, tdt.load_settings("output.text=true"))
    tdt.write_results(tdt.analyse(model, transcripts), tmp_path)
    page = opened(tmp_path, "#session=1")
    expect(page.locator("#no-text")).to_contain_text("only the first 1 session")
    assert page.locator("#transcript p").count() < 1000
    page.keyboard.press("End")
    expect(page.locator(f"{CURRENT_TURN} p")).to_have_text(turns["text"][999])
    page.click("#session-list a[href='#session=2']")
    expect(page.locator("#transcript p")).to_have_count(0)

"""Named topics, the coding sheet, agreement with a coder and corrected estimates."""

import shlex
import shutil
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn import metrics as scores

import tdt_torch as tdt
from benchmarks.coding import spoilt, trials
from tdt_torch.commands.cli import main
from tdt_torch.reporting.findings import findings
from tdt_torch.statistics.excerpts import coding_of, cut_blocks, draw_excerpts
from tdt_torch.statistics.moves import find_moves
from tests.commands.test_runs import SAMPLE
from tests.conftest import metrics
from tests.simulation import simulate
from tests.statistics.test_statistics import known, patterns
from tests.test_manual import blocks

QUICK = ("coherence.measures=[c_umass]", "statistics.resamples=200", "device=cpu")
CORRECTED = ["corrected", "corrected_low", "corrected_high"]
TALK = simulate(0, sessions=24, turns=60, switch=(0.25, 0.05), signal=0.4)


def trained(table, *overrides):
    corpus = tdt.prepare(tdt.read_transcripts(table))
    return tdt.train(corpus, tdt.load_settings(*QUICK, *overrides)), corpus


@pytest.fixture(scope="module")
def labelled():
    return trained(TALK, "compare_by=group")


@pytest.fixture(scope="module")
def discovered():
    return trained(TALK.drop(columns="labels"), "model.latent_topics=6")


def filled(rows, talk=TALK):
    gold = talk.assign(
        session=talk["session"].astype(str), turn=talk.groupby("session").cumcount() + 1
    )
    return rows.assign(code=rows[["session", "turn"]].merge(gold)["gold"].to_numpy())


def analysed(run, folder, resample=True, **tables):
    model, corpus = run
    for key, table in tables.items():
        pd.DataFrame(table).to_csv(folder / f"{key}.csv", index=False)
    settings = replace(model.settings, **{key: str(folder / f"{key}.csv") for key in tables})
    return tdt.analyse(model, corpus, settings, resample=resample)


def test_every_measure_of_a_drawn_block_can_be_counted_and_each_turn_has_the_same_chance():
    transcripts, tracks = known(simulate(1, sessions=6, turns=70, back_channels=0.45))
    sessions, moves = (
        transcripts.turns["session"].to_numpy(),
        find_moves(transcripts, tracks.contentful),
    )
    cut, counted = cut_blocks(moves, sessions), []
    for seed in range(300):
        turns, excerpt = draw_excerpts(cut, sessions, 80, seed)
        assert 80 <= len(turns) == len(set(turns)) < 90
        codes = np.full(len(sessions), -1)
        codes[turns[excerpt % 2 == seed % 2]] = 0  # The sheet comes back half filled.
        counts = coding_of(codes[None], cut, sessions).cluster >= 0
        needed = np.append(moves.earlier[counts[moves.turn]], moves.reply[counts[moves.turn]])
        assert (codes[needed[needed >= 0]] == 0).all()
        counted.append(counts[tracks.contentful])
    chances = np.mean(counted, axis=0)
    assert chances.std() < 1.3 * np.sqrt(chances.mean() * (1 - chances.mean()) / 300)


def test_corrected_intervals_cover_however_the_tracker_errs():
    """The quick form of benchmarks/coding.py."""
    transcripts, tracks = known(simulate(2, sessions=50, turns=70, switch=(0.1, 0.2)))
    trackers = spoilt(tracks)
    table = trials(
        transcripts, {k: trackers[k] for k in ("random topics", "three turns late")}, range(25)
    )
    assert table.groupby("tracker")["covered"].mean().between(0.9, 0.99).all()
    assert table.groupby(["tracker", "measure"])["bias"].mean().abs().max() < 0.02
    widths = table.query("measure == 'share'").groupby("tracker")["width"].mean()
    assert widths["three turns late"] < 0.8 * widths["random topics"]


def test_a_topic_that_only_the_tracker_finds_may_have_no_share():
    transcripts, tracks = known(simulate(2, sessions=50, turns=70))
    sessions = transcripts.turns["session"].to_numpy()
    without = np.bincount(sessions, tracks.label == 0) == 0
    mistaken = np.where(without[sessions] & (np.arange(len(sessions)) % 700 < 40), 0, tracks.label)
    trackers = {"mistaken": replace(tracks, draws=mistaken[None])}
    table = trials(transcripts, trackers, range(10), groups={"without": without})
    absent = table.query("of == 'without' and measure == 'share' and truth == 0")
    assert absent["corrected"].max() > 0
    assert absent["covered"].all()


def test_a_wholly_coded_corpus_gives_the_coders_own_counts(labelled, tmp_path):
    model, corpus = labelled
    settings = replace(model.settings, sample=replace(model.settings.sample, turns=10_000))
    results = analysed(labelled, tmp_path, coded=filled(tdt.sample(model, corpus, settings).rows))
    gold = known(TALK)[1]
    truth = patterns(corpus.transcripts, replace(gold, contentful=corpus.contentful), "group")
    for name, keys in (("leading", ["topic"]), ("groups", ["topic", "group"])):
        ours, theirs = getattr(results.statistics, name), getattr(truth, name)
        both = ours.merge(theirs, on=["measure", "role", *keys]).dropna(subset="corrected")
        assert len(both) > 20
        for column in CORRECTED:
            np.testing.assert_allclose(both[column], both["estimate_y"], atol=1e-9)
    found, coded = (topic[corpus.contentful] for topic in (results.tracks.topic, gold.label))
    assert results.metrics["coded/kappa"] == pytest.approx(scores.cohen_kappa_score(found, coded))
    first = results.agreement.query("topic == 'T0'").set_index("measure")["estimate"]
    assert first.to_dict() == pytest.approx(
        {
            "kappa": scores.cohen_kappa_score(coded == 0, found == 0),
            "precision": scores.precision_score(coded == 0, found == 0),
            "recall": scores.recall_score(coded == 0, found == 0),
        }
    )


def test_the_findings_follow_the_coder_and_not_the_tracker(labelled, tmp_path):
    assert findings(tdt.analyse(*labelled).statistics, None)[0].startswith("The patient leads")
    rows = tdt.sample(*labelled).rows
    code = ((rows["role"] == "counselor") & (rows["turn"] % 3 == 0)).cumsum() % 6
    results = analysed(labelled, tmp_path, coded=rows.assign(code="T" + code.astype(str)))
    assert findings(results.statistics, None)[0].startswith("By the coder's topics: The counselor")
    assert results.metrics["coded/kappa_low"] < 0 < results.metrics["coded/kappa_high"]


def test_a_sheet_comes_back_as_people_leave_it(labelled, tmp_path, caplog):
    rows = filled(tdt.sample(*labelled).rows)
    rows.loc[300:, "code"] = ""
    clean = analysed(labelled, tmp_path, coded=rows)
    untidy = rows.sort_values("text").assign(coder="AB", **{"code notes": "unsure"})
    untidy = untidy.assign(code=untidy["code"].str.lower() + " ", session="00" + untidy["session"])
    again = analysed(labelled, tmp_path, coded=untidy.drop(columns="before"))
    assert again.statistics.leading.equals(clean.statistics.leading)
    assert clean.metrics["coded/turns"] == 300
    assert "crowd" not in caplog.text


def test_a_sheet_coded_session_by_session_is_no_random_sample():
    transcripts, tracks = known(TALK)
    sessions = transcripts.turns["session"].to_numpy()
    cut = cut_blocks(find_moves(transcripts, tracks.contentful), sessions)
    turns, codes = draw_excerpts(cut, sessions, 600, 0)[0], np.full((1, len(sessions)), -1)
    codes[0, turns[sessions[turns] < 10]] = 0
    coding = coding_of(codes, cut, sessions)
    assert coding.bunched
    assert coding.num_clusters == 10


def test_two_coders_are_compared_with_each_other(labelled, tmp_path):
    rows = filled(tdt.sample(*labelled).rows)
    second = rows["code"].replace("T0", "T1").where(rows.index < 300)
    results = analysed(labelled, tmp_path, False, coded=rows.assign(**{"Code (Ann)": second}))
    expected = scores.cohen_kappa_score(rows["code"][:300], second[:300])
    assert results.metrics["coded/coders_kappa"] == pytest.approx(expected)
    assert (
        results.metrics["coded/coders_kappa_low"]
        < expected
        < results.metrics["coded/coders_kappa_high"]
    )
    assert set(results.agreement["between"]) == {"tracker and coder", "coders 1 and 2"}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"code": "Slep"}, "row 2: the code “Slep” is no topic of this run. Choose one of: T0, T1"),
        ({"code": "I never told anyone this"}, "row 2: the code is no topic"),
        ({"code": ""}, "holds no code yet"),
        ({"session": "99"}, "row 2: `session` is no session"),
        ({"turn": "61"}, "row 2: `turn` is no turn"),
        ({"turn": "1", "session": "0"}, "another code further down"),
    ],
)
def test_a_bad_sheet_gets_one_line(cells, message, labelled, tmp_path):
    with pytest.raises(tdt.InputError, match=message):
        analysed(labelled, tmp_path, coded=filled(tdt.sample(*labelled).rows).assign(**cells))


def test_a_sheet_from_another_run_is_refused(labelled, discovered, tmp_path):
    other_talk = labelled[0], tdt.read_transcripts(TALK.assign(text=TALK["text"] + " qbbb"))
    for run in (other_talk, discovered):
        with pytest.raises(tdt.InputError, match="drawn for another run"):
            analysed(labelled, tmp_path, coded=tdt.sample(*run).rows.assign(code="Other"))


def test_the_workbook_is_private_blind_and_keeps_text_as_text(labelled, tmp_path):
    sheet = tdt.sample(labelled[0], tdt.read_transcripts(TALK.assign(text="=\x07" + TALK["text"])))
    for name in ("sheet.xlsx", "sheet.csv"):
        tdt.write_sheet(sheet, tmp_path / name)
        assert (tmp_path / name).stat().st_mode & 0o777 == 0o600
        with pytest.raises(tdt.InputError, match="may hold a coder's work"):
            tdt.write_sheet(sheet, tmp_path / name)
    page, topics = openpyxl.load_workbook(tmp_path / "sheet.xlsx")
    assert [cell.value for cell in page[1]] == "excerpt session turn before role text code".split()
    assert {cell.data_type for cell in page["F"]} == {"s"}
    assert {cell.value for cell in page["G"][1:]} == {None}
    (drop_down,) = page.data_validations.dataValidation
    assert (drop_down.formula1, drop_down.sqref) == ("Topics!$A$2:$A$8", f"G2:G{page.max_row}")
    assert [cell.value for cell in topics["A"][1:]] == [*(f"T{n}" for n in range(6)), "Other"]
    opening = sheet.rows.drop_duplicates("excerpt").query("turn > 1")
    assert opening["before"].str.contains("patient: |counselor: ").all()


def test_topics_are_named_and_merged_in_every_table(discovered, tmp_path):
    plain = tdt.analyse(*discovered, resample=False)
    names = {
        "topic": ["topic 1", "2", "Topic 3", "Topic 4"],
        "name": ["Sleep", "sleep", "other", ""],
    }
    named = analysed(discovered, tmp_path, topic_names=names)
    renames = {"Topic 1": "Sleep", "Topic 2": "Sleep", "Topic 3": "Other"}
    assert (
        named.turns["topic"].tolist() == plain.turns["topic"].astype(str).replace(renames).tolist()
    )
    assert (named.turns["probability"] >= plain.turns["probability"]).all()
    assert named.topics["topic"].unique()[:2].tolist() == ["Sleep", "Other (set aside)"]
    merged = plain.proportions[:, :2].sum(axis=1)
    np.testing.assert_allclose(named.proportions.toarray()[:, 0], merged, atol=1e-6)
    assert not named.statistics.switches.query("from_topic == 'Sleep'").empty
    assert "Topic 1" not in {*named.transitions["to_topic"], *named.statistics.leading["topic"]}


def test_merged_labels_merge_in_the_sessions_and_the_gold_column(labelled, tmp_path):
    named = analysed(labelled, tmp_path, False, topic_names={"topic": ["T1"], "name": ["T0"]})
    assert "T1" not in {*named.confusion["gold"], *named.transcripts.sessions["labels"].sum()}
    assert named.metrics["gold/accuracy"] > 0.85
    for topic, name, message in [
        ("Topic 99", "A", "row 2: .* no topic"),
        ("Topic 1", "T0", "apart"),
    ]:
        with pytest.raises(tdt.InputError, match=message):
            analysed(labelled, tmp_path, topic_names={"topic": [topic], "name": [name]})


def test_gold_scores_discovered_topics(discovered, tmp_path):
    plain = tdt.analyse(*discovered, resample=False)
    label = plain.turns["label"].astype(str)
    assert plain.metrics["gold/ari"] == pytest.approx(
        scores.adjusted_rand_score(TALK["gold"], label)
    )
    assert "gold/kappa" not in plain.metrics
    best = TALK.groupby(label)["gold"].agg(lambda gold: gold.mode()[0])
    named = analysed(discovered, tmp_path, False, topic_names={"topic": best.index, "name": best})
    scored = TALK["gold"].isin(best)
    assert named.metrics["gold/accuracy"] == (label.map(best) == TALK["gold"])[scored].mean()


def test_labels_merge_points_a_discovered_topic_to_topic_names(refused, tmp_path):
    (tmp_path / "merge.csv").write_text("label,merge_into\nTopic 11,Sleep\n")
    assert "topic_names=" in refused("train", "labels.merge=merge.csv")
    assert "tdt sample RUN" in refused("sample", "run")


def test_the_coding_pages_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    talk = pd.read_csv(SAMPLE)
    (tmp_path / "study").mkdir()
    talk[["session", "speaker", "text"]].to_csv("study/talk.csv", index=False)
    (tmp_path / "names.csv").write_text(blocks("docs/coding.md", "csv")[0])
    for line in "".join(blocks("docs/coding.md", "sh")).splitlines():
        main(shlex.split(line)[1:])
        if line.startswith("tdt sample"):
            book = openpyxl.load_workbook("sheet.xlsx")
            for *_, turn, _, _, _, code in list(book["Turns"])[1:]:
                code.value = book["Topics"].cell(2 + turn.value // 8 % 2, 1).value
            book.save("sheet.xlsx")
            shutil.copy("sheet.xlsx", "study")  # A sheet among the transcripts is none of them.
    assert metrics(tmp_path / "checked")["coded/turns"] > 300
    assert set(CORRECTED) < set(pd.read_csv("checked/who_leads.csv"))
    assert "Agreement on the coded excerpts" in (tmp_path / "checked/report.html").read_text(
        "utf-8"
    )

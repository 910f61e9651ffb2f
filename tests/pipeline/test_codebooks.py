import io
import os

import pandas as pd
import pytest

import tdt_torch as tdt
from tdt_torch.commands.cli import main
from tests.tracking.studies import WORDS, analysed, english

THEMES = {
    "Drinking": "Alcohol: beer, wine, being drunk.",
    "Sleep": "",
    "Work": "job, boss, office, career, salary, employer",
    "Parents": "The client's mother, father and other relatives.",
}


@pytest.fixture
def codebook(tmp_path):
    def written(themes=THEMES):
        path = tmp_path / "themes.csv"
        pd.DataFrame(list(themes.items()), columns=["label", "description"]).to_csv(
            path, index=False
        )
        return f"codebook={path}"

    return written


def unlabelled(**options):
    return english(**options).drop(columns="labels")


def test_every_turn_gets_a_theme_and_every_theme_its_words(codebook):
    results = analysed(unlabelled(sessions=10), codebook())[1]
    assert results.metrics["gold/accuracy"] > 0.9
    assert results.metrics["share/other"] < 0.15
    assert results.settings["codebook"] == "(set)" and not results.notices
    for theme, listed in results.topics.query("kind == 'theme'").groupby("topic")["word"]:
        counts = {name: listed[:10].isin(words).sum() for name, words in WORDS.items()}
        assert max(counts, key=counts.get) == theme


def test_a_single_session_will_do_and_unused_themes_are_pointed_out(codebook):
    results = analysed(unlabelled(sessions=1, together=["Sleep", "Work"]), codebook())[1]
    assert results.metrics["gold/accuracy"] > 0.85
    assert results.notices == ["No turn was found to be about “Drinking” or “Parents”."]
    assert "Drinking" not in set(results.topics["topic"])


def test_talk_on_a_theme_that_the_codebook_lacks_is_other(codebook):
    turns = unlabelled(sessions=12)
    other = analysed(turns, codebook({k: THEMES[k] for k in list(THEMES)[1:]}))[1].turns["topic"]
    shares = (other == "Other").groupby(turns["gold"] == "Drinking").mean()
    assert shares[True] > 0.6 and shares[False] < 0.15


def test_labels_that_are_themes_narrow_the_choice_and_others_are_counted(codebook):
    turns = english(sessions=10)
    turns["labels"] = turns["session"].map({0: "sleep; Depression", 1: "Depression"}).fillna("")
    results = analysed(turns, codebook())[1]
    assert set(results.turns["label"][turns["session"] == 0]) == {"Sleep"}
    assert results.turns["label"][turns["session"] == 1].nunique() > 1
    assert results.transcripts.left_out["labels that are no theme of the codebook"] == 1


def test_themes_that_cannot_be_told_apart_are_pointed_out(codebook):
    twins = THEMES | {"Alcohol": "Drinking: beer, wine, being drunk."}
    results = analysed(unlabelled(sessions=10), codebook(twins))[1]
    assert results.notices[0].startswith("“Alcohol” and “Drinking” are described so alike")
    assert results.turns.query("label in ['Alcohol', 'Drinking']")["probability"].max() < 0.7


def test_a_saved_model_needs_its_codebook_no_more(codebook, tmp_path):
    turns = unlabelled()
    model, results = analysed(turns, codebook())
    tdt.save_model(model, tmp_path / "model")
    (tmp_path / "themes.csv").unlink()
    again = tdt.analyse(tdt.load_model(tmp_path), tdt.read_transcripts(turns), resample=False)
    assert again.turns.equals(results.turns) and again.descriptions == THEMES


def test_the_bundled_codebook_is_printed_as_it_is_used(codebook, capsys):
    main(["codebook"])
    out, err = capsys.readouterr()
    assert "model-written" in err
    printed = dict(pd.read_csv(io.StringIO(out)).to_numpy())
    bundled, own = (analysed(unlabelled(), x)[1] for x in ("codebook=therapy", codebook(printed)))
    assert bundled.turns.equals(own.turns) and bundled.settings["codebook"] == "therapy"
    assert {"Alcohol", "Sleep", "Work"} <= set(bundled.turns["topic"])


GERMAN = {
    "Schlaf": "Sie liegt nachts lange wach und ist am Morgen sehr müde.",
    "Arbeit": "Es geht um den Chef, die Kollegen und das Büro, in dem sie arbeitet.",
}


@pytest.mark.parametrize(
    ("themes", "overrides", "message"),
    [
        (GERMAN, [], "paraphrase-multilingual-MiniLM-L12-v2"),
        (THEMES, ["text.language=de"], "paraphrase-multilingual-MiniLM-L12-v2"),
        (THEMES, ["text.language=de", "encoder=words"], "knows only English"),
        (THEMES, ["encoder=none"], "needs an encoder"),
        (THEMES, ["experiment=paper"], "session labels alone"),
        (THEMES, ["model=lda"], "ignores all labels"),
        ({"Work": "", "": "job"}, [], "row 3: has a description and no theme"),
        ({"Meaningless talk": "mm"}, [], "row 2: the outputs keep this name"),
    ],
)
def test_what_cannot_work_gets_one_line(codebook, themes, overrides, message):
    with pytest.raises(tdt.InputError, match=message):
        analysed(unlabelled(), codebook(themes), *overrides)


@pytest.mark.skipif(
    not os.environ.get("TDT_ENCODERS"), reason="set TDT_ENCODERS to download models"
)
def test_a_multilingual_encoder_reads_a_codebook_in_another_language(codebook, tmp_path):
    encoder = "encoder=sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    turns = unlabelled(sessions=3, together=["Sleep", "Work"])
    model, results = analysed(turns, codebook(GERMAN), encoder)
    english_names = results.turns["label"].astype(str).map({"Schlaf": "Sleep", "Arbeit": "Work"})
    assert (english_names == turns["gold"]).mean() > 0.85
    assert tdt.follow(model).add("patient", "I had a nightmare and lay awake.").label == "Schlaf"


def test_check_lists_the_themes(codebook, capsys):
    main(["check", codebook()])
    assert "Themes: Drinking; Sleep; Work; Parents" in capsys.readouterr().out

import subprocess
import sys

import pandas as pd
import pytest
from saved_studies import save

from tdt_torch.errors import InputError
from tdt_torch.transcripts.check import check
from tdt_torch.transcripts.labels import adopt_labels, curate_labels
from tdt_torch.transcripts.options import DataOptions, LabelOptions
from tdt_torch.transcripts.read import read_transcripts


def study(labels, **columns):
    frame = pd.DataFrame({"session": range(len(labels)), "speaker": "P", "text": "x"})
    return read_transcripts(frame.assign(labels=labels, **columns))


def merges(folder, rows):
    return str(save(folder, "merge.csv", f"label,merge_into\n{rows}"))


def label_sets(transcripts):
    return [";".join(labels) for labels in transcripts.sessions["labels"]]


def test_case_spacing_and_apostrophes_make_no_new_label():
    transcripts = study(["low  mood", "Low mood; LOW MOOD", " Low mood;", "Mum's", "mum’s"])
    assert label_sets(transcripts) == ["Low mood"] * 3 + ["Mum's"] * 2


def test_a_label_in_exactly_the_least_share_is_kept():
    transcripts = study(["a"] * 7 + ["b"] * 6 + [""] * 87)
    curated, renames = curate_labels(transcripts, LabelOptions(min_share=0.07))
    assert renames == {"a": "a"}
    assert curated.left_out == {"rare labels": 1}
    assert label_sets(curated) == ["a"] * 7 + [""] * 93
    assert label_sets(transcripts)[7] == "b"


@pytest.mark.parametrize(("first", "expected"), [(False, ["", ""]), (True, ["Low", "Low"])])
def test_the_order_of_cutting_and_merging(tmp_path, first, expected):
    options = LabelOptions(0.5, merges(tmp_path, "Sad,Low\nHopeless,Low"), merge_first=first)
    curated, _ = curate_labels(study(["Sad", "Hopeless", "Work", "Work"]), options)
    assert label_sets(curated) == [*expected, "Work", "Work"]


def test_chains_roll_up_and_gold_and_kinds_follow(tmp_path):
    transcripts = study(["", "work"], symptoms=["Sad;Low", ""], gold=["SAD", "Work "])
    options = LabelOptions(merge=merges(tmp_path, "sad,Low\nlow,Mood\nTearful,Sad\nwork,\n"))
    curated, renames = curate_labels(transcripts, options)
    assert label_sets(curated) == curated.turns["gold"].tolist() == ["Mood", "work"]
    assert curated.label_kinds == {"Mood": "symptom", "work": "label"}

    new = adopt_labels(study(["S ad;WORK", "tearful", "mood", "Money"], gold="low"), renames)
    assert label_sets(new) == ["Mood;work", "Mood", "Mood", ""]
    assert set(new.turns["gold"]) == {"Mood"}
    assert new.left_out == {"labels that the model lacks": 1}


def test_the_same_name_in_both_kinds_is_one_label():
    transcripts = study([""] * 3, subjects=["Anger", "", ""], symptoms=["anger"] * 3)
    assert curate_labels(transcripts, LabelOptions())[0].label_kinds == {"anger": "symptom"}


def test_labels_spelt_like_the_products_topics_are_renamed():
    transcripts = study(["Other", "meaningless talk", "Topic 7", "Others"], gold="other")
    curated, renames = curate_labels(transcripts, LabelOptions())
    expected = ["Other (label)", "meaningless talk (label)", "Topic 7 (label)", "Others"]
    assert label_sets(curated) == label_sets(adopt_labels(transcripts, renames)) == expected
    assert set(curated.turns["gold"]) == {"Other (label)"}


def test_no_labels_at_all_is_no_error():
    curated, renames = curate_labels(study(["", ""]), LabelOptions(min_share=0.5))
    assert (label_sets(curated), renames) == (["", ""], {})


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,b\nb,c\nc,a", "row 2: these merges go round"), ("a,b\nA,c", "row 3: merges a label")],
)
def test_a_wrong_merge_table(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        curate_labels(study(["a"]), LabelOptions(merge=merges(tmp_path, rows)))


def test_bad_settings_name_their_key():
    with pytest.raises(InputError, match=r"labels\.min_share=0\.9 drops every label"):
        curate_labels(study(["a", "b"]), LabelOptions(min_share=0.9))
    with pytest.raises(InputError, match=r"labels\.min_share must be"):
        LabelOptions(min_share=3)
    with pytest.raises(InputError, match=r"data\.path is empty"):
        DataOptions(path="")


def test_the_options_import_nothing_heavy():
    code = "import sys, tdt_torch.transcripts.options; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_check_names_a_misspelt_label_in_the_merge_table(tmp_path):
    table = merges(tmp_path, "Anxeity,Worry\ndepression,Low\nLow,Mood")
    findings = check(DataOptions(), LabelOptions(merge=table))
    assert "no session has (1)\n  Anxeity\n" in findings.text
    assert findings.ok

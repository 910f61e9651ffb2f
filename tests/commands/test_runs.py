import io
import json
import shutil
import socket
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import pandas as pd
import pytest
import saved_studies
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tdt_torch as tdt
from tdt_torch.commands.cli import main
from tdt_torch.commands.config import CONFIGS
from tests.conftest import ROOT, metrics, rows, run
from tests.simulation import simulate

SAMPLE = ROOT / "tdt_torch/transcripts/sample/sessions.csv"


def recount(folder):
    counts = Counter(
        (f"{a['role']}_to_{b['role']}", a["topic"], b["topic"])
        for a, b in pairwise(rows(folder / "turns.csv"))
        if a["session"] == b["session"] and {a["role"], b["role"]} == {"patient", "counselor"}
    )
    written = rows(folder / "transitions.csv")
    assert counts == {
        (r["direction"], r["from_topic"], r["to_topic"]): int(r["count"]) for r in written
    }


def contents(folder, skipped=("tensorboard", "metrics.json", ".run", ".lock", ".finished")):
    files = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return {file: (folder / file).read_bytes() for file in files if file.parts[0] not in skipped}


def test_the_sample_gives_topics_that_a_reader_knows(sample_run):
    topics = (
        pd.read_csv(sample_run / "topics.csv").query("rank <= 10").groupby("topic")["word"].agg(set)
    )
    assert {"wine", "beer"} < topics["Drinking"]
    assert {"bed", "awake"} < topics["Sleep"]
    assert {"boss", "deadline"} < topics["Work stress"]
    assert metrics(sample_run)["gold/accuracy"] > 0.9
    assert metrics(sample_run)["coherence/c_npmi"] > metrics(sample_run)["coherence/c_npmi_random"]
    recount(sample_run)


def test_the_tables_agree_with_each_other(sample_run):
    read = {file.stem: pd.read_csv(file) for file in sample_run.glob("*.csv")}
    cell = ["direction", "from_topic", "to_topic"]
    summed = read["session_transitions"].groupby(cell)["count"].sum()
    assert summed.to_dict() == read["transitions"].set_index(cell)["count"].to_dict()
    assert read["session_topics"]["turns"].sum() == len(read["turns"]) == 618
    assert set(read["session_topics"]["approach"]) == {"directive", "exploratory"}
    assert (
        read["proportions"].groupby(["session", "turn"])["share"].sum().between(0.85, 1.001).all()
    )
    assert read["session_labels"].groupby("session")["share"].sum().between(0.999, 1.001).all()
    bounded = read["transitions"].dropna()
    assert bounded["probability"].between(bounded["low"], bounded["high"]).all()
    switches = read["who_leads"].query("topic == 'All topics' and measure == 'switch'")
    assert switches["count"].sum() == read["switches"]["count"].sum()


def test_tensorboard_has_the_training_the_scores_and_every_picture(sample_run):
    events = EventAccumulator(str(sample_run / "tensorboard")).Reload()
    for tag in ("training/change", "training/coherence_c_v"):
        assert [event.step for event in events.Scalars(tag)] == [10, 20, 30, 40]
    assert {"coherence/c_v", "topic_c_v/25_Sleep"} < set(events.Tags()["scalars"])
    assert "top_words/text_summary" in events.Tags()["tensors"]
    pictures = {tag.removeprefix("figures/") for tag in events.Tags()["images"]}
    assert pictures == {file.stem for file in (sample_run / "figures").iterdir()}
    assert {"patient_to_counselor", "counselor_to_patient", "difference", "coherence"} < pictures
    for tag in events.Tags()["images"]:
        assert (
            events.Images(tag)[0].encoded_image_string == (sample_run / f"{tag}.png").read_bytes()
        )
        assert (sample_run / f"{tag}.pdf").read_bytes().startswith(b"%PDF")
    assert "_hparams_/session_start_info" in events.PluginTagToContent("hparams")
    assert all(entry.is_file() for entry in (sample_run / "tensorboard").iterdir())


def test_the_same_seed_gives_the_same_files_with_no_network(sample_run, tmp_path, monkeypatch):
    def refuse(*arguments):
        raise AssertionError("the network was used")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    assert contents(run("train", tmp_path / "same", "compare_by=approach")) == contents(sample_run)
    other = run("train", tmp_path / "other", "seed=1")
    assert rows(other / "topics.csv") != rows(sample_run / "topics.csv")


def test_evaluation_in_a_new_process_gives_the_same_files(sample_run, tmp_path):
    command = [sys.executable, ROOT / "evaluate.py", f"run={sample_run}", "hydra.run.dir=again"]
    subprocess.run(command, cwd=tmp_path, check=True)
    expected = {
        file: data for file, data in contents(sample_run).items() if file.parts[0] != "model"
    }
    assert contents(tmp_path / "again") == expected


def test_evaluation_takes_new_transcripts_and_new_settings(sample_run, tmp_path):
    table = pd.read_csv(SAMPLE).query("session in ['s01', 's02']")
    table[["session", "speaker", "text"]].to_csv(tmp_path / "new.csv", index=False)
    arguments = [
        sample_run,
        tmp_path / "new.csv",
        f"coherence.reference={SAMPLE}",
        "output.text=true",
    ]
    folder = run("evaluate", tmp_path / "new", *arguments)
    turns = pd.read_csv(folder / "turns.csv")
    assert turns["text"].tolist() == table["text"].tolist()
    assert (turns["label"] == table["gold"]).mean() > 0.7
    ranked = pd.read_csv(folder / "session_labels.csv").query("session == 's02'")
    assert len(ranked) == 6
    assert set(ranked["label"][:2]) == {"Anxiety", "Depression"}
    assert metrics(folder)["coherence/c_v"] != metrics(sample_run)["coherence/c_v"]
    assert (
        metrics(run("evaluate", tmp_path / "folds", sample_run, "holdout.folds=4"))["heldout/auc"]
        > 0.9
    )


def test_annomi_as_published(shared, tmp_path):
    source = shared / "data/annomi/AnnoMI-simple.csv"
    folder = run(
        "train", tmp_path / "run", "data=annomi", f"data.path={source}", "experiment=paper"
    )
    assert len(rows(folder / "turns.csv")) == 9699
    assert metrics(folder)["sweeps"] == 150
    recount(folder)


@pytest.mark.parametrize(
    ("preset", "kinds"),
    [
        ("experiment=paper", {"latent", "label"}),
        ("model=lda", {"latent"}),
        ("model=labeled_lda", {"label"}),
    ],
)
def test_each_preset_runs(preset, kinds, tmp_path):
    simulate(0, sessions=10).to_csv(tmp_path / "talk.csv", index=False)
    folder = run("train", tmp_path / "run", tmp_path / "talk.csv", preset)
    assert {row["kind"] for row in rows(folder / "topics.csv")} == kinds
    recount(folder)


def test_a_users_own_experiment_file(tmp_path):
    (tmp_path / "experiment").mkdir()
    paper = (CONFIGS / "experiment/paper.yaml").read_text()
    (tmp_path / "experiment/mine.yaml").write_text(paper.replace("150", "7"))
    folder = run("train", tmp_path / "run", "--config-dir", tmp_path, "experiment=mine")
    assert metrics(folder)["sweeps"] == 7


@pytest.mark.parametrize("name", ["My study (2026), é [b]", "it's a=b & ${c} \\"])
def test_any_path_works(name, tmp_path):
    (tmp_path / name).mkdir()
    shutil.copy(SAMPLE, tmp_path / name)
    folder = run("train", tmp_path / "run (1), é", tmp_path / name)
    assert tdt.load_model(folder).settings.data.path == str(tmp_path / name)
    assert metrics(run("evaluate", tmp_path / "again", folder))["turns"] == 618


def test_every_format_gives_the_same_topics(tmp_path, monkeypatch):
    turns = simulate(0, sessions=2, turns=30, labels_each=2, back_channels=0)
    talk = dict(zip(saved_studies.TALK, turns.groupby("session")["text"].agg(list), strict=True))
    monkeypatch.setattr(saved_studies, "TALK", talk)
    found = []
    for number, form in enumerate(saved_studies.FORMATS):
        folder = tmp_path / str(number)
        folder.mkdir()
        saved_studies.save_study(folder, form)
        transcripts = tdt.read_transcripts(folder)
        results = tdt.analyse(tdt.train(transcripts), transcripts, resample=False)
        found.append((results.turns[["role", "topic", "probability"]], results.topics))
    assert len(found[0][0]) == 60
    assert all(a.equals(found[0][0]) and b.equals(found[0][1]) for a, b in found)


def test_interleaved_sessions_keep_the_inputs_order():
    turns = simulate(0, sessions=6, turns=20)
    mixed = turns.iloc[turns.groupby("session").cumcount().argsort(kind="stable")]
    plain, woven = (
        tdt.analyse(tdt.train(t), t, resample=False).turns
        for t in map(tdt.read_transcripts, (turns, mixed))
    )
    assert woven.equals(plain.iloc[mixed.index].reset_index(drop=True))


@pytest.mark.parametrize("method", ["chain", "paper"])
@pytest.mark.parametrize(
    "table",
    [
        "1,patient,bad sleep bad sleep,A\n1,patient,bad sleep,A",
        "1,patient,sleep sleep,A\n2,counselor,sleep sleep,",
        "1,patient,bad sleep,A\n1,counselor,bad sleep,A\n2,patient,,B\n3,other,Yes.,",
    ],
)
def test_the_smallest_corpora_run(table, method, tmp_path):
    (tmp_path / "talk.csv").write_text(f"session,speaker,text,labels\n{table}\n")
    folder = run("train", tmp_path / "run", tmp_path / "talk.csv", f"tracking.method={method}")
    assert all(0 < float(row["probability"]) <= 1 for row in rows(folder / "turns.csv"))
    assert "There are no findings" in (folder / "report.html").read_text()
    assert "NaN" not in (folder / "metrics.json").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model.alpah=1"], "no setting model.alpah. Did you mean model.alpha?"),
        (["+model.alpah=1"], "no setting model.alpah. Did you mean model.alpha?"),
        (["-m", "model.alpah=1,2"], "no setting model.alpah"),
        (["+sweeps=3"], "Did you mean model.sweeps?"),
        (["model.alpha=high"], "model.alpha: Value 'high'"),
        (["model.alpha=0"], "model.alpha must be from"),
        (["model.alpha=nan"], "model.alpha must be from"),
        (["seed=0,1"], "Add -m"),
        (["experiment=papre"], "no experiment=papre. Choose from: paper"),
        (["compare_by=a(b"], "Cannot read"),
        (["compare_by=school"], "There are: approach"),
        (["statistics.unit=clinic"], "statistics.unit=clinic names no column"),
        (["coherence.reference=nowhere"], "there is no file"),
        (["holdout.folds=30"], "too few"),
        (["output.session=21"], "at most 20"),
        (["data=annomi"], "data.path"),
        (["objective=heldout/acu"], "such as heldout/perplexity"),
        (["text.not_names=ann"], "Write a list as"),
        (["a.csv", "b.csv"], "one path too many"),
        (["nowhere.csv"], "nowhere.csv"),
    ],
)
def test_a_mistake_in_the_settings_gets_one_line_and_writes_nothing(
    arguments, message, refused, tmp_path
):
    assert message in refused("train", *arguments)
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "talk.csv: is empty"),
        ("session,speaker\n1,patient\n", "text"),
        ("session,speaker,text\n1,Zorvane,Hello.\n", "data.roles=roles.csv"),
        ("session,speaker,text\n1,patient,Mm-hmm.\n", "No word is left"),
        (
            "session,speaker,text\n1,patient,Sleep.\n1,patient,Sleep.\n",
            "no turn with 2 or more words",
        ),
    ],
)
def test_bad_transcripts_get_one_line(table, message, refused, tmp_path):
    (tmp_path / "talk.csv").write_text(table)
    line = refused("train", "talk.csv")
    assert message in line
    assert "Zorvane" not in line


def test_cuda_without_a_gpu(refused, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "no such CUDA GPU" in refused("train", "device=cuda")


def test_evaluation_refuses_what_it_cannot_do(refused, sample_run, tmp_path):
    assert "Name the run" in refused("evaluate")
    assert "holds no model" in refused("evaluate", tmp_path)
    assert "fixed when the model was trained" in refused("evaluate", sample_run, "model.alpha=1")
    shutil.copytree(sample_run / "model", "broken")
    (tmp_path / "broken/model.safetensors").write_bytes(b"")
    assert "damaged" in refused("evaluate", "broken")


def test_evaluation_never_takes_other_transcripts_for_the_models_own(refused, tmp_path):
    table = pd.read_csv(SAMPLE)
    table.to_csv("talk.csv", index=False)
    run("train", "first", "talk.csv")
    tdt.save_model(tdt.train(tdt.read_transcripts(table[:400])), "from_python")
    table[8:].to_csv("talk.csv", index=False)
    for model in ("first", "from_python"):
        assert "Name the transcripts" in refused("evaluate", model)
    page = (run("evaluate", tmp_path / "second", "first", "talk.csv") / "report.html").read_text()
    assert "applied a model of another corpus, of 20 sessions" in page


def test_no_run_overwrites_another_or_a_users_files(refused, sample_run, tmp_path):
    before = contents(sample_run, ())
    assert "holds another run" in refused("train", "seed=1", f"hydra.run.dir={sample_run}")
    assert "holds another run" in refused("evaluate", sample_run, f"hydra.run.dir={sample_run}")
    run("train", sample_run, "compare_by=approach")  # the same run, which is finished
    assert contents(sample_run, ()) == before
    (tmp_path / "turns.csv").write_text("mine")
    assert "could overwrite" in refused("train", "hydra.run.dir=.")


def test_check_reports_without_training(capsys, refused, tmp_path):
    main(["check", str(SAMPLE)])
    assert "No problems." in capsys.readouterr().out
    (tmp_path / "one.txt").write_text("Ann: Hello.\nBea: Hi.\nAnn: So.\nBea: Yes.\n")
    assert "roles.csv" in refused("check", "one.txt")
    assert [row["speaker"] for row in rows(tmp_path / "roles.csv")] == ["Ann", "Bea"]


def test_check_prints_any_name_whatever_the_outputs_encoding(tmp_path, monkeypatch):
    turns = simulate(0, sessions=2, turns=6).assign(labels="Łukasz 睡眠")
    turns.to_csv(tmp_path / "talk.csv", index=False)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    main(["check", str(tmp_path / "talk.csv")])
    assert rb"\u0141ukasz" in sys.stdout.buffer.getvalue()


def test_nltk_is_imported_without_scikit_learn_and_both_still_work():
    script = (
        "import sys; from tdt_torch.commands.imports import import_nltk_alone; import_nltk_alone();"
        "assert not [name for name in sys.modules if name.startswith('sklearn')];"
        "assert sys.modules['nltk'].RegexpTokenizer('a').tokenize('aba') == ['a', 'a'];"
        "import sklearn"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "arguments", [["--help"], ["train", "model.alpha=0"], ["train", "seeed=1"]]
)
def test_help_and_config_errors_import_nothing_heavy(arguments, tmp_path):
    script = (
        "import atexit, json, sys; from tdt_torch.commands.cli import main;"
        "atexit.register(lambda: print(json.dumps(list(sys.modules)))); main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, cwd=tmp_path
    )
    assert done.returncode == (0 if "--help" in arguments else 2)
    assert not {"torch", "numpy", "pandas", "nltk"} & set(json.loads(done.stdout.splitlines()[-1]))

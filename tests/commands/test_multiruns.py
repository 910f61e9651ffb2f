import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import pytest
import yaml

import tdt_torch as tdt
from tdt_torch.commands import stages
from tdt_torch.commands.cache import cache_folder, cached, input_digest
from tdt_torch.commands.cli import main
from tdt_torch.commands.multirun import topic_agreement, transition_agreement
from tests.conftest import ROOT, metrics, rows, run
from tests.simulation import simulate

GRID = ["model.latent_topics=2,8", "seed=0,1"]


@pytest.fixture
def calls(monkeypatch):
    """The names of the heavy stages, as they are called."""
    made = []
    for name in ("prepare", "train"):
        real = getattr(stages, name)

        def counted(*arguments, name=name, real=real, **options):
            made.append(name)
            return real(*arguments, **options)

        monkeypatch.setattr(stages, name, counted)
    return made


def sweep(folder, *arguments):
    return [
        "train",
        "-m",
        *arguments,
        "progress=false",
        f"cache={folder}",
        f"hydra.sweep.dir={folder}/out",
    ]


def files_that_hold(text, folder):
    """The files outside the models' folders in which the text stands."""
    files = (file for file in folder.rglob("*") if file.is_file() and file.parent.name != "model")
    return [file for file in files if text.encode() in file.read_bytes()]


def test_a_sweep_preprocesses_once_names_its_best_and_skips_finished_jobs(tmp_path, calls):
    main(sweep(tmp_path, *GRID))
    out = tmp_path / "out"
    assert calls == ["prepare"] + ["train"] * 4
    assert (tmp_path / "tdt_torch-cache").stat().st_mode & 0o077 == 0

    assert not files_that_hold(str(tmp_path), out)

    table = pd.read_csv(out / "sweep.csv")
    assert table[["model.latent_topics", "seed"]].to_numpy().tolist() == [
        [2, 0],
        [2, 1],
        [8, 0],
        [8, 1],
    ]
    best = table["heldout/perplexity"].idxmin()
    assert table["status"].tolist() == ["best" if job == best else "finished" for job in range(4)]
    assert [file.parent.name for file in out.glob("*/report.html")] == [f"best_{best}"]
    assert metrics(out / f"best_{best}")["heldout/auc"] == metrics(out / str(best))["heldout/auc"]
    stability = pd.read_csv(out / "stability.csv")
    assert stability["seeds"].tolist() == [2, 2]
    assert stability["transitions"].between(0.8, 1).all()

    alone = run("train", tmp_path / "alone", "model.latent_topics=8", "seed=1")
    assert rows(alone / "turns.csv") == rows(out / "3/turns.csv")
    calls.clear()
    main(sweep(tmp_path, *GRID))
    assert calls == []
    assert pd.read_csv(out / "sweep.csv").equals(table)


def test_a_failing_job_is_reported_at_once_and_hides_no_other(tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        main(sweep(tmp_path, "text.min_turns=999,2,3", "objective=coherence/c_npmi"))
    said = capsys.readouterr().err
    assert stop.value.code == 2
    assert said.index("Job 0 failed: No word is left") < said.index("Results:")
    table = pd.read_csv(tmp_path / "out/sweep.csv")
    assert table[["status", "text.min_turns"]].iloc[0].tolist() == ["failed", 999]
    assert table["status"][table["coherence/c_npmi"].idxmax()] == "best"


def test_another_grid_in_the_same_folder_harms_no_job_and_mixes_in_none(tmp_path):
    main(sweep(tmp_path, "seed=0,1,2", "model.latent_topics=2"))
    before = rows(tmp_path / "out/1/topics.csv")
    with pytest.raises(SystemExit):
        main(sweep(tmp_path, "seed=0,7", "model.latent_topics=2"))
    assert [row["status"] for row in rows(tmp_path / "out/sweep.csv")] == ["best", "failed"]
    assert rows(tmp_path / "out/1/topics.csv") == before


def test_perplexity_never_ranks_different_vocabularies(tmp_path, capsys):
    main(sweep(tmp_path, "text.min_turns=2,12"))
    table = pd.read_csv(tmp_path / "out/sweep.csv")
    assert table["heldout/perplexity"].idxmin() == 1
    assert table["status"].tolist() == ["best", "finished"]
    assert "Best by heldout/auc" in capsys.readouterr().err


def test_a_sweep_of_evaluations(sample_run, tmp_path):
    other = run("train", tmp_path / "other", "tracking.method=paper")
    main(["evaluate", *sweep(tmp_path, f"run={sample_run},{other}", "objective=gold/accuracy")[1:]])
    table = pd.read_csv(tmp_path / "out/sweep.csv")
    assert table[["run", "status"]].to_numpy().tolist() == [[1, "best"], [2, "finished"]]
    assert len(list(tmp_path.glob("out/*/report.html"))) == 2


def test_a_sweep_keeps_out_of_a_runs_folder(refused, sample_run):
    assert "holds a run" in refused("train", "-m", "seed=0,1", f"hydra.sweep.dir={sample_run}")
    assert "hydra.sweep.dir" in refused("train", "-m", "seed=0,1", "hydra.run.dir=grid")
    assert not (sample_run / "multirun.yaml").exists()


def test_the_cache_clears_out_only_its_own_old_files(tmp_path):
    folder = cache_folder(str(tmp_path))
    old = [folder / "a.corpus", folder / "notes.txt", tmp_path / "tdt_torch/runs/model.safetensors"]
    for file in old:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        os.utime(file, (0, 0))
    (folder / "fresh.corpus").touch()
    cache_folder(str(tmp_path))
    assert [file.exists() for file in [*old, folder / "fresh.corpus"]] == [False, True, True, True]


def test_the_cache_key_follows_content_and_settings(tmp_path):
    for name in ("talk.csv", "merge.csv"):
        (tmp_path / name).write_text("one")
    settings = tdt.load_settings(
        f"data.path={tmp_path}/talk.csv", f"labels.merge={tmp_path}/merge.csv"
    )
    keys = [input_digest(settings)]
    assert input_digest(replace(settings, seed=5)) == keys[0]
    keys.append(input_digest(replace(settings, text=replace(settings.text, min_turns=9))))
    for name in ("talk.csv", "merge.csv"):
        (tmp_path / name).write_text("two")
        keys.append(input_digest(settings))
    assert len(set(keys)) == 4


def test_jobs_that_ask_at_once_share_one_preprocessing(tmp_path):
    made = []

    def make():
        time.sleep(0.05)
        made.append(1)
        return "corpus"

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: cached(tmp_path, "key", make), range(4))) == {"corpus"}
    assert made == [1]


def test_agreement_between_seeds_small_enough_to_check_by_eye():
    def topics(*lists):
        cells = [(n, kind, 1, word) for n, (kind, words) in enumerate(lists) for word in words]
        return pd.DataFrame(cells, columns=["topic", "kind", "rank", "word"])

    def transitions(stays, changes):
        cells = [("d", "A", "A", stays), ("d", "A", "B", changes)]
        return pd.DataFrame(cells, columns=["direction", "from_topic", "to_topic", "count"])

    first = topics(("latent", "ab"), ("latent", "cd"), ("label", "ef"))
    second = topics(("latent", "cd"), ("latent", "ab"), ("label", "eg"))
    assert topic_agreement(first, second) == {"label_topics": 1 / 3, "latent_topics": 1}
    found = transition_agreement(transitions(3, 1), transitions(1, 1))
    assert found == {"transitions": 0.75, "topic_changes": 1}


@pytest.mark.parametrize(
    "arguments",
    [
        ["sweep=joblib", "seed=0,1"],
        [
            "sweep=slurm",
            "hydra/launcher=submitit_local",
            "hydra.launcher.cpus_per_task=1",
            "seed=0,1",
        ],
    ],
    ids=lambda arguments: arguments[0],
)
def test_each_example_sweep_runs(arguments, tmp_path):
    command = [sys.executable, ROOT / "train.py", *sweep(tmp_path, *arguments)[1:]]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=180)
    table = pd.read_csv(tmp_path / "out/sweep.csv")
    assert sorted(table["status"]) == ["best", "finished"]
    assert not files_that_hold(str(tmp_path), tmp_path / "out")


@pytest.mark.parametrize(
    ("objective", "best"), [("coherence/c_npmi", max), ("heldout/perplexity", min)]
)
def test_a_search_follows_its_objective_and_ranks_a_failed_job_last(objective, best, tmp_path):
    for name in ("Zorvane.csv", "Zorvane_again.csv"):
        simulate(0, sessions=6, turns=12).to_csv(tmp_path / name, index=False)
    paths = f"data.path={tmp_path}/Zorvane.csv,{tmp_path}/Zorvane_again.csv"
    search = "sweep=optuna", "hydra.sweeper.n_trials=4", "model.sweeps=3,0,9", paths
    with pytest.raises(SystemExit):
        main(sweep(tmp_path, *search, "hydra.sweeper.direction=minimize", f"objective={objective}"))
    table = pd.read_csv(tmp_path / "out/sweep.csv")
    assert set(table["status"]) == {"best", "finished", "failed"}
    found = yaml.safe_load((tmp_path / "out/optimization_results.yaml").read_text())
    assert found["best_value"] == pytest.approx(best(table[objective].dropna()))
    assert not files_that_hold("Zorvane", tmp_path / "out")


def test_encoders_can_be_compared(tmp_path):
    main(sweep(tmp_path, "encoder=words,none", "model.sweeps=2", "objective=gold/accuracy"))
    jobs = pd.read_csv(tmp_path / "out/sweep.csv")
    assert jobs["encoder_used"].tolist() == ["words", "none"]
    assert jobs["gold/calibration_error"].nunique() == 2

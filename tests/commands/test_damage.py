"""Damage to a file that a command reads back gives the unbroken result, or one clear line."""

import errno
import shutil
from contextlib import nullcontext

import pytest
from safetensors import SafetensorError

from tdt_torch.commands import cache, stages
from tdt_torch.commands.cli import main
from tdt_torch.plda import checkpoint
from tdt_torch.reporting import write
from tests.commands.test_runs import contents
from tests.conftest import metrics, rows
from tests.simulation import simulate

QUICK = ["model.sweeps=20", "model.latent_topics=2", "tracking.rounds=1", "progress=false"]


def zeroed(data):
    start, size = len(data) // 2, min(4096, len(data) // 4)
    return data[:start] + bytes(size) + data[start + size :]


def one_digit_changed(data):
    at = max(data.rfind(b"%d" % digit) for digit in range(10))
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


DAMAGES = [
    lambda data: b"",
    lambda data: data[: len(data) // 2],
    lambda data: b"\xff" * len(data),
    zeroed,
    one_digit_changed,
]


@pytest.fixture(autouse=True)
def _small_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # No command reads a picture or the report back, and they would be most of these tests' time.
    monkeypatch.setattr(write, "draw", lambda *arguments: [])
    monkeypatch.setattr(write, "render_report", lambda *arguments: "")
    simulate(0, sessions=6, turns=12).to_csv("talk.csv", index=False)


def train(*arguments):
    main(["train", "talk.csv", *QUICK, "cache=.", *arguments])


def results(folder):
    """All that a run gave, but for its times."""
    scores = {key: value for key, value in metrics(folder).items() if "seconds/" not in key}
    return contents(folder), scores


@pytest.mark.parametrize(
    "name", ["metrics.json", ".finished", ".lock", "model/model.json", "model/model.safetensors"]
)
def test_a_finished_run_is_mended(name, tmp_path):
    train("hydra.run.dir=run")
    expected, file = results(tmp_path / "run"), tmp_path / "run" / name
    for damage in DAMAGES:
        file.write_bytes(damage(file.read_bytes() or b"1234") if file.exists() else b"1234")
        train("hydra.run.dir=run")
        assert results(tmp_path / "run") == expected


@pytest.mark.parametrize("damage", DAMAGES)
def test_what_cannot_be_made_again_gets_one_line(damage, refused, tmp_path):
    train("hydra.run.dir=run")
    for file in (tmp_path / "run/model").iterdir():
        shutil.copytree("run/model", "copy", dirs_exist_ok=True)
        (tmp_path / "copy" / file.name).write_bytes(damage(file.read_bytes()))
        assert "damaged" in refused("evaluate", "copy")
    (tmp_path / "run/.run").write_bytes(damage((tmp_path / "run/.run").read_bytes()))
    assert "Name a new folder" in refused("train", "talk.csv", *QUICK, "hydra.run.dir=run")


def test_a_damaged_checkpoint_is_not_resumed_from(tmp_path, monkeypatch, capsys):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    train("hydra.run.dir=whole")
    for number, damage in enumerate(DAMAGES):
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(stages, "save_model", interrupt)
            train("checkpoint_seconds=0", f"hydra.run.dir={number}")
        (file,) = tmp_path.glob("tdt_torch-cache/*/*/*.safetensors")
        file.write_bytes(damage(file.read_bytes()))
        train(f"hydra.run.dir={number}")
        assert "The checkpoint is damaged" in capsys.readouterr().err
        assert results(tmp_path / str(number)) == results(tmp_path / "whole")


@pytest.mark.parametrize(
    "pattern",
    [
        "tdt_torch-cache/*/*.corpus",
        "out/*/metrics.json",
        "out/0/topics.csv",
        "out/0/transitions.csv",
        "out/*/model/model.safetensors",
    ],
)
def test_a_sweep_is_mended(pattern, tmp_path):
    def sweep():
        train("-m", "seed=0,1", "objective=coherence/c_npmi", "hydra.sweep.dir=out")
        jobs = {job.name: results(job) for job in (tmp_path / "out").glob("*[01]")}
        scores = [(row["status"], row["coherence/c_v"]) for row in rows(tmp_path / "out/sweep.csv")]
        return jobs, scores, rows(tmp_path / "out/stability.csv")

    expected = sweep()
    for damage in (DAMAGES[1], zeroed):
        files = list(tmp_path.glob(pattern))
        assert files
        for file in files:
            file.write_bytes(damage(file.read_bytes()))
        if "cache" in pattern:  # Only a job that has work to do reads the cache.
            shutil.rmtree("out/0")
        assert sweep() == expected


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), SafetensorError("I/O")])
def test_a_full_cache_disk_stops_nothing(error, tmp_path, monkeypatch, capsys):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(checkpoint, "save_file", fail)
    monkeypatch.setattr(cache, "atomically", lambda path: nullcontext(tmp_path / "absent/draft"))
    train("-m", "checkpoint_seconds=0", "objective=coherence/c_npmi", "hydra.sweep.dir=out")
    said = capsys.readouterr().err
    assert said.count("cannot hold a checkpoint") == said.count("cannot keep the corpus") == 1
    assert metrics(tmp_path / "out/0")["sweeps"] == 20

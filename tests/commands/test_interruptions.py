import subprocess
import sys

import numpy as np
import pytest

import tdt_torch as tdt
from tdt_torch.commands.run_folder import claimed
from tests.commands.test_runs import contents
from tests.conftest import ROOT, metrics, rows, run

# Runs the command, and sends itself a signal on the nth call of a function.
SABOTEUR = """
import importlib, os, signal, sys
from tdt_torch.commands.cli import main
module, name, nth, sign, *arguments = sys.argv[1:]
module, calls = importlib.import_module(module), []
real = getattr(module, name)
def doomed(*args, **kwargs):
    calls.append(real(*args, **kwargs))
    if len(calls) == int(nth):
        os.kill(os.getpid(), getattr(signal, sign))
    return calls[-1]
setattr(module, name, doomed)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it
main(arguments)
"""


@pytest.mark.parametrize(
    ("point", "has_model", "resumes_at"),
    [
        ("tdt_torch.commands.stages log_round 3 SIGINT", False, 20),
        ("tdt_torch.plda.checkpoint save_file 2 SIGKILL", False, 10),  # while it saves a checkpoint
        ("tdt_torch.pipeline.training fit_tracker 1 SIGKILL", False, None),
        ("os fsync 6 SIGKILL", False, 40),  # between the model's two files
        ("tdt_torch.reporting.write write_csv 3 SIGKILL", True, None),
    ],
)
def test_a_stopped_run_goes_on_to_the_same_files(
    point, has_model, resumes_at, sample_run, tmp_path, capsys
):
    folder = tmp_path / "run"
    arguments = ["compare_by=approach", "checkpoint_seconds=0", f"cache={tmp_path}"]
    command = [sys.executable, "-c", SABOTEUR, *point.split(), "train", *arguments]
    stopped = subprocess.run([*command, f"hydra.run.dir={folder}"], capture_output=True, text=True)
    assert stopped.returncode == (130 if "SIGINT" in point else -9)
    assert "Traceback" not in stopped.stderr
    assert not (folder / "metrics.json").exists()
    if has_model:
        assert tdt.load_model(folder).sweeps == 40
    else:
        with pytest.raises(tdt.InputError, match="holds no model"):
            tdt.load_model(folder)

    run("train", folder, *arguments)
    assert contents(folder) == contents(sample_run)
    assert not list(tmp_path.glob("tdt_torch-cache/**/*.safetensors"))
    if resumes_at:
        assert f"Resuming from the checkpoint at sweep {resumes_at}" in capsys.readouterr().err


def test_two_runs_cannot_write_in_one_folder_at_once(refused, tmp_path):
    with claimed(tmp_path / "run", "the first"):
        assert "another run is writing here" in refused("train", "hydra.run.dir=run")
        (tmp_path / "run/metrics.json").write_text("{}")  # The first run finishes.


def test_two_processes_under_torchrun_give_one_processs_result(tmp_path):
    settings = ["model.sweeps=12", "holdout.share=0.2", "device=cpu"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    # Each process fails unless the run is whole by the time that its command returns.
    (tmp_path / "outlast.py").write_text(
        f"import glob, runpy; runpy.run_path({str(ROOT / 'train.py')!r}, run_name='__main__')\n"
        "assert glob.glob('runs/*/metrics.json')"
    )
    subprocess.run([*torchrun, "outlast.py", *settings], cwd=tmp_path, check=True, timeout=120)
    (shared,) = (tmp_path / "runs").iterdir()
    alone = run("train", tmp_path / "alone", *settings)
    np.testing.assert_allclose(*(tdt.load_model(f).word_topic for f in (shared, alone)), atol=1e-3)
    assert rows(shared / "session_transitions.csv") == rows(alone / "session_transitions.csv")
    perplexity = metrics(alone)["heldout/perplexity"]
    assert metrics(shared)["heldout/perplexity"] == pytest.approx(perplexity, rel=1e-4)

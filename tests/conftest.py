import csv
import json
import os
from pathlib import Path

import pytest
import torch

from tdt_torch.commands.cli import main

ROOT = Path(__file__).parent.parent
CPU = torch.device("cpu")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("TDT_SHARED", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("needs the public corpora: set TDT_SHARED")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    import matplotlib.font_manager

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MPLCONFIGDIR", matplotlib.get_cachedir())
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def sample_run(tmp_path_factory):
    return run("train", tmp_path_factory.mktemp("sample") / "run", "compare_by=approach")


def run(command, folder, *arguments):
    main([command, *map(str, arguments), "progress=false", f"hydra.run.dir={folder}"])
    return folder


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


@pytest.fixture
def refused(capsys, tmp_path, monkeypatch):
    """Run a command that must end with status 2, and return its one line of error."""
    monkeypatch.chdir(tmp_path)

    def refused(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        said = capsys.readouterr().err
        assert stop.value.code == 2
        assert "Traceback" not in said
        assert "Error executing" not in said
        assert said.count("error: ") == 1
        assert said.splitlines()[-1].startswith("error: ")
        return said.splitlines()[-1]

    return refused

"""The manual's examples run, and it names every setting."""

import re
import shlex
import shutil

import pytest

from tdt_torch.commands.cli import main
from tdt_torch.commands.config import Config
from tests.commands.test_runs import SAMPLE
from tests.conftest import ROOT, metrics


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def commands(start):
    lines = "".join(blocks("README.md", "sh")).splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.startswith(start)]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("page", "printed"),
    [("README.md", "All topics"), ("docs/api.md", "heldout/auc"), ("docs/live.md", "Sleep")],
)
def test_the_python_examples(page, printed, capsys):
    (example,) = blocks(page, "python")
    exec(example, {})
    assert printed in capsys.readouterr().out


def test_the_readmes_commands(tmp_path):
    for study in ("My study (2026)", "New sessions"):
        (tmp_path / study).mkdir()
        shutil.copy(SAMPLE, study)
    for command in commands("tdt "):
        main(command[1:])
    assert len(list(tmp_path.rglob("report.html"))) == 3


def test_the_readmes_annomi_commands(shared, tmp_path):
    shutil.copy(shared / "data/annomi/AnnoMI-simple.csv", tmp_path)
    for command in commands("python train.py"):
        main(["train", *command[2:]])
    assert [metrics(run)["turns"] for run in (tmp_path / "runs").iterdir()] == [9699, 9699]


def test_the_example_experiment(tmp_path):
    (tmp_path / "lab/experiment").mkdir(parents=True)
    (tmp_path / "lab/experiment/mine.yaml").write_text(blocks("docs/configuration.md", "yaml")[0])
    main(["train", "--config-dir", "lab", "experiment=mine", "hydra.run.dir=run"])
    assert "Topic 30" in (tmp_path / "run/topics.csv").read_text()


def described(text):
    """The keys in the first column of the tables. After `a.b`, a bare `c` stands for `a.c`."""
    keys = set()
    for first, last in re.findall(r"(?m)^\| (.*?) \|(?:.*\|)?(.*)\|$", text):
        group = ""
        for name in re.findall(r"`([\w.]+)`", first):
            group = name.rpartition(".")[0] or group
            keys.add(name if "." in name or not group else f"{group}.{name}")
        keys.update(re.findall(r"^ `(data\.\w+)` $", last))  # the table of columns
    return keys


def test_a_word_in_passing_describes_no_setting():
    text = "The `level` of it.\n| `statistics.unit`, `resamples` | at any `level` |\n| `seed` | x |"
    assert described(text) == {"statistics.unit", "statistics.resamples", "seed"}


def test_every_setting_is_described_and_every_link_leads_somewhere():
    pages = {
        page: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    }
    assert set(Config().flat()) - described("".join(pages.values())) == set()
    for page, content in pages.items():
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", content):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"

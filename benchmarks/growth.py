"""The parts of `benchmarks.speed` that make a job ten times as large, and compare the times.

Commands run inside this process, after a warm-up. In a fresh process the imports would add the
same few seconds to both sizes, and so flatter the ratio.
"""

import io
import json
import tempfile
from contextlib import redirect_stderr
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import tdt_torch as tdt
from benchmarks.common import row, run_python, timed
from benchmarks.corpora import SESSIONS, paper_scale, saved
from tdt_torch.commands.cli import main

TARGET = "at most 11x"
STUDY_SESSIONS, SHEET_TURNS = 30, 600  # These are the usual sizes.


def labels(scratch):
    turns = paper_scale(0.1)[["speaker", "text"]]
    sessions = np.arange(len(turns)) * 3000 // len(turns)

    def labelled(number):
        # Labels that have nothing to do with the words are the hard case for coherence, since the
        # same common words then top every topic.
        names = [f"L{session % number}; L{(7 * session + 1) % number}" for session in sessions]
        return turns.assign(session=sessions, labels=names)

    _by_stage(scratch, "3,000 labels against 300", labelled(300), labelled(3000))


def columns(scratch):
    turns, random = paper_scale(20 / SESSIONS).groupby("session").head(20), np.random.default_rng(0)

    def widened(number):
        """A third of the columns are sessions' scores, a third categories, and the rest turns'."""
        draws = random.integers(3, size=(number, turns["session"].max() + 1))[:, turns["session"]]
        kinds = (
            lambda at: draws[at],
            lambda at: np.array(["low", "middle", "high"])[draws[at]],
            lambda at: random.random(len(turns)).round(2),
        )
        more = {f"item {at}": kinds[at % 3](at) for at in range(number)}
        return turns.join(pd.DataFrame(more, turns.index))

    _by_stage(scratch, "5,000 columns against 500", widened(500), widened(5000))


def features(scratch):
    for interface, measure in (("the API", _through_api), ("the commands", _through_commands)):
        _, usual, tenfold = (measure(*_study(scratch, times), times) for times in (1, 1, 10))
        for name in usual:
            _grown(f"ten times the study: {name}, by {interface}", tenfold[name], usual[name])


def scale(scratch):
    """This part takes about ten minutes and 10 GB."""
    (small, little), (large, much) = (
        run_python("train.py", saved(scratch, times), *_written_to(scratch)) for times in (1, 10)
    )
    _grown(f"ten times paper scale ({much:.1f} GB against {little:.1f})", large, small)


def _grown(work, large, small):
    row(work, f"{large:.2f} s", f"{small:.2f} s", f"{large / small:.1f}x the time", TARGET)


def _written_to(scratch):
    run = tempfile.mkdtemp(dir=scratch)
    return "device=cpu", "progress=false", f"cache={scratch}", f"hydra.run.dir={run}"


def _command(scratch, *arguments):
    """The seconds that the command took, and its run's folder."""
    common = _written_to(scratch)
    with redirect_stderr(io.StringIO()) as log:
        try:
            seconds, _ = timed(main, [*map(str, arguments), *common])
        except SystemExit:
            raise RuntimeError(log.getvalue()) from None
    return seconds, Path(common[-1].partition("=")[2])


def _by_stage(scratch, work, few, many):
    stages = []
    for turns in (few, few, many):  # The first run is the warm-up.
        turns.to_csv(scratch / "grown.csv", index=False)
        seconds, run = _command(scratch, "train", scratch / "grown.csv")
        metrics = json.loads((run / "metrics.json").read_text())
        times = {key[8:]: value for key, value in metrics.items() if key.startswith("seconds/")}
        stages.append(times | {"all": seconds})
    _, small, large = stages
    worst = max(small.keys() - {"all"}, key=lambda stage: large[stage] / small[stage])
    _grown(f"{work}: the whole run", large["all"], small["all"])
    _grown(f"{work}: the stage that grows most ({worst})", large[worst], small[worst])


def _study(scratch, times):
    """A new folder with a study of that many times the usual size, and each feature's settings."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    turns = paper_scale(times * STUDY_SESSIONS / SESSIONS, num_labels=12).drop(columns="gold")
    session = turns["session"].to_numpy() - 1
    scores = np.random.default_rng(0).normal(10, 2, session.max() + 1).round(1)
    turns = turns.assign(
        therapist=session // 6, client=session // 3, visit=session % 3 + 1, score=scores[session]
    )
    turns.to_csv(folder / "labelled.csv", index=False)
    turns.drop(columns="labels").to_csv(folder / "unlabelled.csv", index=False)
    labelled, unlabelled = (f"data.path={folder}/{name}.csv" for name in ("labelled", "unlabelled"))
    trainings = {
        "labels with word vectors": [labelled],
        "discovery": [unlabelled],
        "a codebook": [unlabelled, "codebook=therapy"],
        "another language": [labelled, "text.language=de"],
    }
    names = {"topic": ["Label 1", "Label 2"], "name": ["Both", "Both"]}
    pd.DataFrame(names).to_csv(folder / "names.csv", index=False)
    evaluations = {
        "outcome, time and units": [
            "outcome=score",
            "time=visit",
            "statistics.unit=[therapist,client]",
        ],
        "topic names": [f"topic_names={folder}/names.csv"],
        "coded turns": [f"coded={folder}/coded.csv"],
    }
    return folder, trainings, evaluations


def _code(folder, turns):
    """Fill the sheet in as a coder would who agrees with the tracker nine times in ten."""
    sheet = pd.read_csv(folder / "sheet.csv", dtype={"session": str})
    found = sheet.merge(turns[["session", "turn", "label"]].astype({"session": str}), how="left")
    codes = found["label"].astype(object).mask(found.index % 10 == 0, "Label 1")
    sheet.assign(code=codes).to_csv(folder / "coded.csv", index=False)


def _through_commands(folder, trainings, evaluations, times):
    done = {name: _command(folder, "train", *keys) for name, keys in trainings.items()}
    run = done["labels with word vectors"][1]
    turns = f"sample.turns={times * SHEET_TURNS}"
    done["a coding sheet"] = _command(folder, "sample", run, folder / "sheet.csv", turns)
    _code(folder, pd.read_csv(run / "turns.csv"))
    done |= {name: _command(folder, "evaluate", run, *keys) for name, keys in evaluations.items()}
    return {name: seconds for name, (seconds, _) in done.items()}


def _through_api(folder, trainings, evaluations, times):
    def trained(*keys):
        settings = tdt.load_settings("device=cpu", *keys)
        corpus = tdt.prepare(tdt.read_transcripts(options=settings.data), settings)
        model = tdt.train(corpus, settings)
        return model, corpus, tdt.analyse(model, corpus)

    def draw():
        size = replace(model.settings.sample, turns=times * SHEET_TURNS)
        sheet = tdt.sample(model, corpus, replace(model.settings, sample=size))
        tdt.write_sheet(sheet, folder / "sheet.csv")

    done = {name: timed(trained, *keys) for name, keys in trainings.items()}
    model, corpus, results = done["labels with word vectors"][1]
    done["a coding sheet"] = timed(draw)
    _code(folder, results.turns)
    for name, keys in evaluations.items():
        done[name] = timed(tdt.analyse, model, corpus, tdt.load_settings("device=cpu", *keys))
    done["the tables and the report"] = timed(tdt.write_results, results, folder / "results")
    return {name: seconds for name, (seconds, _) in done.items()}

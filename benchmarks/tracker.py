"""The tracker's speed: python -m benchmarks.tracker [PART ...]

Parts: long, launches, live, bertopic.
"""

import sys
import tempfile
from dataclasses import replace

import numpy as np
import torch

import tdt_torch as tdt
from benchmarks.common import annomi_themes, public, row, run_python, timed
from benchmarks.corpora import TURNS, paper_scale
from tdt_torch.pipeline.analysis import assign_topics
from tdt_torch.stopwatch import Stopwatch
from tdt_torch.tracking.dialogue import Dialogue

ONE_SWEEP = "model.sweeps=1"  # The tracker does not use PLDA.


def tracking_seconds(corpus, settings):
    stopwatch = Stopwatch()
    model = tdt.train(corpus, settings, stopwatch=stopwatch)
    dialogue = Dialogue.of(corpus, model.topics)
    return stopwatch.seconds["track"] + timed(assign_topics, model, dialogue, settings)[0]


def long(num_turns=60_000):
    """The same turns, with the same five labels on each session, as few sessions and as many."""
    turns, settings = paper_scale(num_turns / TURNS, num_labels=6), tdt.load_settings(ONE_SWEEP)
    seconds = {}
    for number in (300, 3):
        session = np.arange(len(turns)) * number // len(turns)
        sets = ["; ".join(f"Label {1 + (first + n) % 6}" for n in range(5)) for first in range(6)]
        cut = turns.assign(session=session, labels=np.take(sets, session % 6), school="A")
        corpus = tdt.prepare(tdt.read_transcripts(cut), replace(settings, encoder="words"))
        seconds[number] = min(tracking_seconds(corpus, settings) for _ in range(3))
        row(f"{len(turns):,} turns as {number} sessions", f"{seconds[number]:.2f} s")
    row("ratio", f"{seconds[3] / seconds[300]:.2f}")


def launches():
    """The operations that the tracker starts on a stand-in for a GPU, views left out."""
    from tdt_torch.pipeline import training
    from tests.mock_gpu import mock_gpu

    corpus, settings = tdt.prepare(tdt.read_transcripts(paper_scale())), tdt.Settings()
    model = tdt.train(corpus, tdt.load_settings(ONE_SWEEP))
    dialogue = Dialogue.of(corpus, model.topics)
    themes = training._themes(corpus, dialogue, model.topics, settings)
    with mock_gpu() as card:
        tracker = training._tracker(dialogue, themes, settings)
        assign_topics(replace(model, tracker=tracker), dialogue, settings)
    packets = {name: getattr(torch.ops.aten, name) for name in card.calls}
    views = {n for n, op in packets.items() if getattr(op, op.overloads()[0]).is_view}
    row("launches at paper scale", sum(n for name, n in card.calls.items() if name not in views))


def live(num_turns=5_000):
    talk = annomi_themes()
    for name, overrides in (("labels", []), ("codebook", ["codebook=therapy"])):
        transcripts = tdt.read_transcripts(talk.drop(columns="labels") if overrides else talk)
        session = tdt.follow(tdt.train(transcripts, tdt.load_settings(ONE_SWEEP, *overrides)))
        said = np.resize(talk[["interlocutor", "utterance_text"]].to_numpy(), (num_turns, 2))
        ms = 1000 * np.array([timed(session.add, *turn)[0] for turn in said])
        figures = np.median(ms[:500]), np.median(ms[-500:]), np.quantile(ms, 0.99)
        row(name, "ms a turn: first 500, last 500, 99th centile", *(f"{x:.2f}" for x in figures))


def bertopic():
    """Whole processes, with MiniLM downloaded already."""
    path = public("annomi/AnnoMI-simple.csv")
    with tempfile.TemporaryDirectory() as folder:
        settings = "data=annomi", f"data.path={path}", "model=lda"
        ours = min(
            run_python("train.py", *settings, f"hydra.run.dir={folder}/{n}")[0] for n in "ab"
        )
    theirs = run_python("-m", "benchmarks.bertopic_script", path)[0]
    row("discovery on AnnoMI", f"{ours:.1f} s", f"BERTopic {theirs:.1f} s", f"{theirs / ours:.1f}x")


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ("long", "launches", "live", "bertopic"):
        globals()[chosen]()

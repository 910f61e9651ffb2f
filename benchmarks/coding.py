"""Do the corrected intervals hold? python -m benchmarks.coding [DRAWS [CODEBOOK]]

Sheets of 600 turns are drawn from AnnoMI's model-labelled themes, and filled in with those themes.
The truth is the value that the themes give over all turns. With a CODEBOOK of the themes, the
tracker gets that in place of the sessions' labels.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import tdt_torch as tdt
from benchmarks.common import annomi_themes, row
from tdt_torch.statistics.corrections import corrected, corrections
from tdt_torch.statistics.excerpts import coding_of, cut_blocks, draw_excerpts
from tdt_torch.statistics.measures import mark, tally
from tdt_torch.statistics.moves import find_moves


def spoilt(tracks, seed=0):
    """The tracker as it is, and three that are wrong in different ways."""
    topic, other = tracks.topic.clip(max=len(tracks.labels)), len(tracks.labels)
    paths = {
        "as it is": tracks.draws,
        "random topics": np.random.default_rng(seed).integers(other, size=len(topic))[None],
        "three turns late": np.roll(topic, 3)[None],
        "two topics only": topic[None] % 2,
    }
    return {name: replace(tracks, draws=draws) for name, draws in paths.items()}


def trials(transcripts, trackers, seeds, num_turns=600, groups=None):
    """A row for each draw, tracker, set of sessions and measure, with the truth beside it."""
    tracks = next(iter(trackers.values()))
    sessions, shape = (
        transcripts.turns["session"].to_numpy(),
        (len(tracks.labels) + 1, len(transcripts.sessions)),
    )
    gold = pd.Index(tracks.names).get_indexer(transcripts.turns["gold"])
    moves = find_moves(transcripts, tracks.contentful)
    blocks, truths = cut_blocks(moves, sessions), []
    members = {"corpus": np.ones(shape[1], bool)} | (groups or {})
    for marks in mark(moves, gold[None]):
        part, whole = tally(marks, sessions, shape)
        rows = np.flatnonzero(part.sum(axis=1)) if marks.measure == "share" else [0]
        truth = {name: (part @ own)[rows] / (whole @ own)[rows] for name, own in members.items()}
        truths.append((marks.measure, rows, truth))

    tables = []
    for seed in seeds:
        codes, (turns, _) = np.full(len(gold), -1), draw_excerpts(blocks, sessions, num_turns, seed)
        codes[turns] = gold[turns]
        coding = coding_of(codes[None], blocks, sessions)
        for tracker, tracks in trackers.items():
            found = corrections(moves, tracks, sessions, coding)
            for correction, (measure, rows, truth) in zip(found, truths, strict=True):
                for name, own in members.items():
                    table = corrected(correction, own, 0.05).iloc[rows]
                    tables.append(
                        table.assign(tracker=tracker, of=name, measure=measure, truth=truth[name])
                    )
    table = pd.concat(tables).dropna()
    low, high = table["corrected_low"], table["corrected_high"]
    return table.assign(
        covered=table["truth"].between(low, high),
        width=high - low,
        bias=table["corrected"] - table["truth"],
    )


if __name__ == "__main__":
    codebook, talk = sys.argv[2] if sys.argv[2:] else None, annomi_themes()
    transcripts = tdt.read_transcripts(talk.drop(columns="labels") if codebook else talk)
    model = tdt.train(transcripts, tdt.Settings(codebook=codebook))
    results = tdt.analyse(model, transcripts, resample=False)
    trackers = spoilt(results.tracks)
    # A tracker that says the same of every turn adds nothing to the coded turns.
    trackers["coded turns alone"] = replace(results.tracks, draws=0 * results.tracks.label[None])
    quality = transcripts.metadata["mi_quality"]
    groups = {f"{name} quality": (quality == name).to_numpy() for name in ("high", "low")}
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 200)
    table = trials(results.transcripts, trackers, seeds, groups=groups)
    row("sessions", "tracker", "measure", "intervals", "coverage", "mean width", "widest", "bias")
    for key, rows in table.groupby(["of", "tracker", "measure"]):
        figures = [*rows[["covered", "width"]].mean(), rows["width"].max(), rows["bias"].mean()]
        row(*key, len(rows), *(f"{figure:.3f}" for figure in figures))

"""Accuracy beside the paper's rule and tomotopy: python -m benchmarks.accuracy [PART ...]

Parts: turns, live, shuffled, withheld, leads, hard, annomi, shortcut. Figures are means of three
seeds; `withheld` takes a new seed for each set of labels. Only `annomi` is counselling talk.
"""

import sys
from dataclasses import replace
from itertools import combinations, product
from unittest.mock import patch

import numpy as np
import pandas as pd

import tdt_torch as tdt
from benchmarks import hard_cases
from benchmarks.common import Tomotopy, public, row
from benchmarks.common import dialogue as table
from benchmarks.corpora import paper_scale
from tdt_torch.evaluation.agreement import agreement
from tdt_torch.evaluation.heldout import completion_likelihood
from tdt_torch.pipeline.analysis import assign_topics, design_of
from tdt_torch.pipeline.preparation import prepare_for
from tdt_torch.plda.infer import word_given_topic
from tdt_torch.plda.topics import Topics
from tdt_torch.reporting.findings import findings
from tdt_torch.statistics.patterns import find_patterns
from tdt_torch.tracking.dialogue import Dialogue
from tdt_torch.tracking.tracks import Tracks

CORPORA, SEEDS = ("sgd", "topical_chat", "multiwoz"), (0, 1, 2)
METHODS = {"defaults": [], "the paper's recipe": ["experiment=paper"]}


def scored(corpus, tracks):
    metrics = agreement(corpus.transcripts, tracks).metrics
    for role in ("patient", "counselor"):
        metrics[role] = metrics[f"switch_rate/{role}"] - metrics[f"true_switch_rate/{role}"]
    return metrics


def without_labels(dialogue):
    return replace(dialogue, label_slots=dialogue.label_slots[:, :0])


def ours(train, overrides, seeds=SEEDS, test=None):
    """Mean scores on the labelled sessions and, as `new ...`, on unlabelled test sessions."""
    corpus = tdt.prepare(tdt.read_transcripts(train), tdt.load_settings(*overrides))
    results = []
    if not overrides:  # With session labels, the tracker uses neither PLDA nor the seed.
        overrides, seeds = ["model.sweeps=1"], seeds[:1]
    for seed in seeds:
        settings = tdt.load_settings(*overrides, f"seed={seed}")
        model = tdt.train(corpus, settings)
        results.append(
            scored(corpus, assign_topics(model, Dialogue.of(corpus, model.topics), settings))
        )
        if test is not None:
            new = prepare_for(model, tdt.read_transcripts(test))
            tracks = assign_topics(model, without_labels(Dialogue.of(new, model.topics)), settings)
            results[-1] |= {f"new {key}": value for key, value in scored(new, tracks).items()}
    return pd.DataFrame(results).mean()


def peer_tracks(peer, corpus, new=None):
    """The best label of each turn alone, among its session's if those are known."""
    labels = sorted(corpus.transcripts.label_kinds)
    shares = peer.label_shares(labels, new)
    if new is None:
        dialogue = Dialogue.of(corpus, Topics(0, tuple(labels)))
        allowed = (dialogue.label_slots[:, :, None] == np.arange(len(labels))).any(axis=1)
        shares = (shares + 1e-9) * allowed[dialogue.sessions]
    probability = shares.max(axis=1) / np.maximum(shares.sum(axis=1), 1e-30)
    contentful = (new or corpus).contentful
    return Tracks(labels, shares.argmax(axis=1), probability, contentful & False, contentful, None)


def tomotopy(train, test):
    """At the best settings found: no latent topics, α = 0.1, 500 sweeps, and common words kept."""
    kept = [f"text.drop_{kind}=false" for kind in ("light_words", "stop_words", "fillers")]
    settings = tdt.load_settings(*kept, "text.parts_of_speech=[]", "tracking.method=paper")
    corpus = tdt.prepare(tdt.read_transcripts(train), settings)
    new = prepare_for(tdt.train(corpus, settings), tdt.read_transcripts(test))
    results = []
    for seed in SEEDS:
        peer = Tomotopy(corpus, latent_topics=0, alpha=0.1, seed=seed)
        peer.train(500)
        unlabelled = scored(new, peer_tracks(peer, corpus, new))
        results.append(scored(corpus, peer_tracks(peer, corpus)))
        results[-1] |= {f"new {key}": value for key, value in unlabelled.items()}
    return pd.DataFrame(results).mean()


def show(names, scores, keys):
    row(
        *names,
        *(f"{scores[key]:{'+' if key in ('patient', 'counselor') else ''}.3f}" for key in keys),
    )


def turns():
    keys = ["accuracy", "new accuracy", "matrix_error", "patient", "counselor", "calibration_error"]
    keys += ["new calibration_error", "false_other", "topic_matrix_error"]
    row("corpus", "method", *keys)
    for name in CORPORA:
        train, test = table(name), table(name, "test")
        for method, overrides in METHODS.items():
            show([name, method], ours(train, overrides, test=test), keys)
        show([name, "tomotopy"], tomotopy(train, test), keys)


def live(num_sessions=400):
    """Unlabelled test sessions, a turn at a time beside whole."""
    row("live", "whole sessions", "a turn at a time")
    for name in CORPORA:
        model = tdt.train(tdt.read_transcripts(table(name)), tdt.load_settings("model.sweeps=1"))
        test = table(name, "test")
        mixed = hard_cases.label_sets(test).loc[lambda sets: sets.map(len) > 1].index
        test = test[test["session"].isin(mixed[:num_sessions])].drop(columns="labels")
        whole = tdt.analyse(model, tdt.read_transcripts(test), resample=False).turns["label"]
        so_far = []
        for _, turns in test.groupby("session", sort=False):
            session = tdt.follow(model)
            so_far += [turn.label for turn in map(session.add, turns["speaker"], turns["text"])]
        gold = test["gold"].to_numpy()
        row(name, *(f"{(np.array(x) == gold)[gold != ''].mean():.3f}" for x in (whole, so_far)))


def shuffled():
    keys = ["true_switch_rate/patient", "patient", "counselor"]
    row("shuffled", *keys)
    for name in CORPORA[1:]:
        results = [ours(hard_cases.shuffled(table(name), seed), [], [seed]) for seed in SEEDS]
        show([name], pd.DataFrame(results).mean(), keys)


def withheld(number=20):
    keys, train = ["other_recall", "false_other"], table("sgd")
    triples = list(combinations(sorted(set(train["gold"]) - {""}), 3))
    row("withheld", *keys)
    results = []
    for seed, at in enumerate(np.random.default_rng(0).choice(len(triples), number, replace=False)):
        results.append(ours(hard_cases.withheld(train, triples[at]), [], [seed]))
        show([", ".join(triples[at])], results[-1], keys)
    for summary in ("min", "mean", "max"):
        show([summary], pd.DataFrame(results).agg(summary), keys)


def leads():
    """The report's findings on who leads, from the tracked topics and from the gold ones."""
    for name in CORPORA[:2]:
        corpus = tdt.prepare(tdt.read_transcripts(table(name)))
        results = tdt.analyse(tdt.train(corpus), corpus)
        gold = pd.Index(results.tracks.labels).get_indexer(corpus.transcripts.turns["gold"])
        nowhere = np.zeros(len(gold), bool)
        truth = Tracks(
            results.tracks.labels, gold, None, nowhere, corpus.contentful & (gold >= 0), None
        )
        design = design_of(tdt.Settings(), corpus.transcripts)
        on_gold = find_patterns(corpus.transcripts, truth, design)
        for source, statistics in (("tracked", results.statistics), ("gold", on_gold)):
            if (name, source) != ("sgd", "gold"):  # its turns that switch mostly have no gold
                row(name, source, " ".join(findings(statistics, None)) or "No findings.")
        rates = results.statistics.leading.query("measure == 'switch' and topic == 'All topics'")
        row(name, "switch rates", *rates["role"], *rates["estimate"].round(3))


def hard():
    keys, sgd = ["accuracy", "calibration_error", "other_recall", "false_other"], table("sgd")
    row("case", "method", *keys)
    for name, case in (
        ("hundreds of labels", hard_cases.many_labels(sgd)),
        ("long sessions, other tasks", hard_cases.mostly_off_label(sgd, sgd)),
        ("long sessions, small talk", hard_cases.mostly_off_label(sgd, table("topical_chat"))),
    ):
        for method, overrides in METHODS.items():
            show([name, method], ours(case, overrides and [*overrides, "labels.min_share=0"]), keys)


def annomi():
    data = ["data=annomi", f"data.path={public('annomi/AnnoMI-simple.csv')}", "holdout.folds=5"]
    keys = ["heldout/auc", "coherence/c_npmi", "coherence/c_npmi_latent", "coherence/c_npmi_random"]
    row("AnnoMI", *keys)
    for method, overrides in METHODS.items():
        results = []
        for seed in SEEDS:
            settings = tdt.load_settings(
                *data, *overrides, "coherence.top_words=10", f"seed={seed}"
            )
            corpus = tdt.prepare(tdt.read_transcripts(options=settings.data), settings)
            metrics = tdt.analyse(tdt.train(corpus, settings), corpus, resample=False).metrics
            results.append(metrics | tdt.cross_validate(corpus, settings))
        show([method], pd.DataFrame(results)[keys].mean(), keys)


def encyclopedia(articles=1700):
    """Real text that is large enough to be grouped: an article is a session, a paragraph a turn."""
    texts = pd.read_json(public("wikipedia/wikipedia-sample.jsonl.gz"), lines=True)["text"]
    turns = texts[:articles].str.split(r"\n+").explode().rename_axis("session").reset_index()
    return turns.assign(speaker=np.array(["patient", "counselor"])[turns.index % 2])


@patch("tdt_torch.plda.fit.MIN_ENTRIES_TO_GROUP", 0)
def shortcut():
    """Grouped sweeps against exact ones. The dialogues get them here, although too small to."""
    row("corpus", "perplexity, exact", "% off", "accuracy, exact", "points off")
    corpora = {"paper scale": paper_scale(), "Wikipedia": encyclopedia()}
    for name, whole in (corpora | {name: table(name) for name in CORPORA}).items():
        held = pd.factorize(whole["session"])[0] % 10 == 0
        train, test = tdt.read_transcripts(whole[~held]), tdt.read_transcripts(whole[held])
        corpus, results = tdt.prepare(train, tdt.load_settings("experiment=paper")), []
        for exact, seed in product((True, False), SEEDS):
            settings = tdt.load_settings("experiment=paper", f"seed={seed}", f"model.exact={exact}")
            model = tdt.train(corpus, settings)
            tracks = assign_topics(model, Dialogue.of(corpus, model.topics), settings)
            new = Dialogue.of(prepare_for(model, test), model.topics)
            phi = word_given_topic(model.word_topic, settings.model.eta)
            total, words = completion_likelihood(
                new.bags, new.sessions, new.label_slots, model.topics, phi, settings.model.alpha
            )
            accuracy = scored(corpus, tracks)["accuracy"] if "gold" in whole else np.nan
            results.append((np.exp(-total / words), accuracy))
        exact, grouped = np.reshape(results, (2, len(SEEDS), 2))
        apart = 100 * (grouped - exact) / np.column_stack([exact[:, 0], np.ones(len(SEEDS))])
        off = [f"{one.mean():+.2f} ({one.min():+.2f} to {one.max():+.2f})" for one in apart.T]
        row(name, f"{exact[:, 0].mean():.1f}", off[0], f"{exact[:, 1].mean():.4f}", off[1])


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (turns, live, shuffled, withheld, leads, hard, annomi, shortcut)
    }
    for chosen in sys.argv[1:] or parts:
        try:
            parts[chosen]()
        except FileNotFoundError as absent:
            print(f"{chosen} skipped: {absent}")
        print()
